"""Remembers which transcripts were pruned, so that whoever asks for one is told."""

from collections.abc import Iterable
from pathlib import Path

from orchestrator.domain.times import stamp
from orchestrator.git import disk
from orchestrator.home import Home


def note_pruned(home: Home, card_id: str, run_ids: Iterable[str], at: int) -> None:
    path = _record(home, card_id)
    path.parent.mkdir(exist_ok=True)
    lines = "".join(f"{run_id} {stamp(at)}\n" for run_id in run_ids if run_id.isidentifier())
    disk.write(path, disk.read(path) + lines.encode())


def why_pruned(home: Home, card_id: str, run_id: str) -> str | None:
    for line in disk.read(_record(home, card_id)).decode(errors="replace").splitlines():
        run, _, at = line.partition(" ")
        if run == run_id:
            cause = "its card had been finished for more than HELIX_KEEP_TRANSCRIPTS days"
            return f"transcript was pruned at {at}: {cause}"
    return None


def _record(home: Home, card_id: str) -> Path:
    return home.root / "pruned" / card_id
