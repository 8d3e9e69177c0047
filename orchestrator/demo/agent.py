"""The demo's scripted `command` agent. It runs as a plain script, so it imports only the standard library."""

import json
import os
import subprocess
import sys
import textwrap
import time
import tomllib
from pathlib import Path
from typing import Any

MATERIAL = Path(__file__).parent
FOR_THE_WEB = "--web"
PAUSE_SECONDS = 1.2 if FOR_THE_WEB in sys.argv else 0.25
"""After each step, so that a person can follow the board, or open a card."""

Card = dict[str, Any]


def read_cards() -> dict[str, Card]:
    return tomllib.loads((MATERIAL / "cards.toml").read_text(encoding="utf-8"))


def copy_material(source: Path, target: Path) -> list[Path]:
    """Returns the files written, relative to `target`."""
    written = []
    for file in sorted(source.rglob("*.txt")):
        path = file.relative_to(source).with_suffix("")
        (target / path).parent.mkdir(parents=True, exist_ok=True)
        (target / path).write_bytes(file.read_bytes())
        written.append(path)
    return written


def step(words: str) -> None:
    print(words, flush=True)
    if FOR_THE_WEB in sys.argv:
        subprocess.run(["board", "status", ".", words], capture_output=True)
    time.sleep(PAUSE_SECONDS)


def write_spec(key: str, card: Card, prompt: str, folder: Path) -> None:
    title, criteria, design = card["task"]["title"], card["criteria"], card["design"]
    revision = card.get("revision")
    if revision and revision["comments"] in " ".join(prompt.split()):
        step("Revising the spec to meet the review's comments")
        criteria, design = [*criteria, revision["criterion"]], revision["design"]
    module, tests = f"`spend/commands/{key}.py`", f"`tests/test_{key}.py`"
    files = {
        "requirements.md": [
            f"# Requirements: {title}\n",
            f"{card['task']['description']}\n",
            "## Acceptance criteria\n",
            *(f"- {criterion}" for criterion in criteria),
        ],
        "design.md": [
            f"# Design: {title}\n",
            f"{design}\n",
            f"The command is a new module, {module}. `spend.cli` finds it, so no other file changes.",
        ],
        "tasks.md": [
            f"# Tasks: {title}\n",
            f"- [ ] Write {module}",
            f"- [ ] Test the acceptance criteria in {tests}",
            "- [ ] Run the tests",
        ],
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, lines in files.items():
        (folder / name).write_text("\n".join(lines) + "\n", encoding="utf-8")
        step(f"Wrote {name}")


def implement(key: str, card: Card, attempt: int, worktree: Path, result_file: Path) -> None:
    written = copy_material(MATERIAL / "solutions" / key, worktree)
    mistake = MATERIAL / "solutions" / f"{key}-first-attempt"
    if attempt == 1 and mistake.is_dir():
        copy_material(mistake, worktree)
    for path in written:
        step(f"Wrote {path}")
    step("Running the tests")
    print("$ python3 -m unittest", flush=True)
    tests = subprocess.run(
        [sys.executable, "-B", "-m", "unittest"], cwd=worktree, capture_output=True, text=True
    )
    print(textwrap.indent(tests.stderr, "    "), flush=True)
    if tests.returncode:
        sys.exit(f"The tests fail with this version of `spend {key}`")
    result_file.write_text(json.dumps({"commit_message": card["commit"]}), encoding="utf-8")


def make_believe(stage: str, title: str) -> None:
    """For a card that a visitor wrote, so that they can take it through the board."""
    text = f"# {title}\n\nThe demo's agent is a script. A real one would do this card's work here.\n"
    if stage == "spec":
        folder = Path(os.environ["HELIX_SPEC_DIR"])
        paths = [folder / f"{name}.md" for name in ("requirements", "design", "tasks")]
    else:
        paths = [Path("notes", f"{os.environ['HELIX_RUN_ID']}.md")]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        step(f"Wrote {path.name}")


def main() -> None:
    prompt = sys.stdin.buffer.read().decode(errors="replace")
    print("This agent is scripted: no model is called.", flush=True)
    stage, title = os.environ["HELIX_STAGE"], os.environ["HELIX_CARD_NAME"]
    cards = read_cards()
    key = next((key for key, card in cards.items() if card["task"]["title"] == title), None)
    if key is None and FOR_THE_WEB in sys.argv:
        make_believe(stage, title)
    elif key is None or stage not in ("spec", "implement"):
        sys.exit(f"The script has no {stage} for {title!r}: give the card to codex or claude")
    elif stage == "spec":
        write_spec(key, cards[key], prompt, Path(os.environ["HELIX_SPEC_DIR"]))
    else:
        attempt, result_file = int(os.environ["HELIX_ATTEMPT"]), Path(os.environ["HELIX_RESULT_FILE"])
        implement(key, cards[key], attempt, Path.cwd(), result_file)


if __name__ == "__main__":
    main()
