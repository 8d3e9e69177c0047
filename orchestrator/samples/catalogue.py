"""Reads the sample projects from the package's data."""

import tomllib
from pathlib import Path

import msgspec

from orchestrator.domain.drafts import Draft

_MATERIAL = Path(__file__).parent


class Sample(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """`verify` is a shell command for the repository's root. A task's `depends_on` holds keys."""

    id: str
    name: str
    description: str
    category: str
    difficulty: str
    technologies: tuple[str, ...]
    guidelines: str
    verify: str
    tasks: tuple[Draft, ...]

    def files(self) -> dict[str, str]:
        """The text of each file, by its POSIX path in the repository."""
        root = _MATERIAL / self.id / "files"
        return {
            file.relative_to(root).with_suffix("").as_posix(): file.read_text(encoding="utf-8")
            for file in sorted(root.rglob("*.txt"))
        }


def samples() -> list[Sample]:
    """In order of id."""
    return [_read(file) for file in sorted(_MATERIAL.glob("*/sample.toml"))]


def _read(file: Path) -> Sample:
    fields = tomllib.loads(file.read_text(encoding="utf-8"))
    return msgspec.convert({"id": file.parent.name, **fields}, Sample)
