"""Reads a `beads.jsonl`: one issue a line, as ddx and beads write them."""

from datetime import UTC, datetime
from typing import Any

import msgspec
from msgspec import Struct

from events.errors import HelixError
from orchestrator.domain import bounds
from orchestrator.operations.issues import Issue

CLOSED = {"closed", "done", "cancelled", "canceled", "tombstone"}
WORKABLE = {"open", "in_progress"}
BLOCKING = {"", "blocks", "conditional-blocks", "waits-for"}
"""Other types of dependency, such as `related`, never held an issue back."""

_ALIASES = {"issue_type": "type", "acceptance_criteria": "acceptance", "deps": "dependencies"}
_BOOKKEEPING = ("claimed_", "updated_at", "content_hash")


class Bead(Struct, frozen=True):
    id: str
    line: int
    status: str
    created_at: datetime
    issue: Issue

    @property
    def closed(self) -> bool:
        return self.status in CLOSED


class _Link(Struct):
    depends_on_id: str | int = ""
    type: str | None = None
    id: str | int = ""
    dependency_type: str | None = None


class _Row(Struct):
    id: str | int
    title: str
    status: str = ""
    type: str = ""
    priority: str | int | float = ""
    description: str = ""
    acceptance: str = ""
    design: str = ""
    spec_id: str = ""
    parent: str | int = ""
    superseded_by: str | int = ""
    execution_eligible: str | bool | int = ""
    created_at: str = ""
    labels: tuple[str, ...] = ()
    dependencies: tuple[str | int | _Link, ...] = ()


def read_beads(text: str, source: str) -> list[Bead]:
    beads = []
    # Not `splitlines`, which also splits at characters that a JSON string may hold.
    for number, line in enumerate(text.split("\n"), 1):
        try:
            if line.strip():
                beads.append(_bead(msgspec.json.decode(line, type=dict[str, Any]), number))
        except (ValueError, msgspec.DecodeError) as error:
            raise HelixError(
                f"{source}:{number}: this is not an issue ({error})",
                "each line must be one JSON object with an id and a title; nothing was imported",
            ) from None
    return beads


def _bead(given: dict[str, Any], line: int) -> Bead:
    known, fields = {}, {}
    for key, value in given.items():
        name = key.strip().lower().replace("-", "_")
        name = _ALIASES.get(name, name)
        if value in (None, "", []):
            continue
        if name in _Row.__struct_fields__:
            known[name] = value
        elif not isinstance(value, list | dict) and not name.startswith(_BOOKKEEPING):
            fields[key] = str(value)[: bounds.TEXT_CHARACTERS]
    row = msgspec.convert(known, _Row)
    if not _name(row.id):
        raise ValueError("its id is blank")
    links = [_link(item) for item in row.dependencies]
    parents = [other for other, kind in links if kind == "parent-child"]
    status = "_".join(row.status.lower().replace("-", " ").split()) or "open"
    parked = status not in WORKABLE | CLOSED
    issue = Issue(
        title=row.title,
        description=row.description,
        type=row.type,
        priority=f"{row.priority:g}" if isinstance(row.priority, float) else str(row.priority),
        labels=row.labels,
        deps=tuple(other for other, kind in links if kind in BLOCKING),
        parent=_name(row.parent) or next(iter(parents), ""),
        spec_id=row.spec_id,
        acceptance=row.acceptance,
        design=row.design,
        # In that tracker only this field decides, whatever the labels.
        execution_eligible="false" if parked else str(row.execution_eligible) or "true",
        superseded_by=_name(row.superseded_by),
        fields={"id": str(row.id).strip()} | ({"status": status} if parked else {}) | fields,
    )
    created_at = datetime.fromisoformat(row.created_at.strip() or "9999-01-01")
    return Bead(_name(row.id), line, status, created_at.replace(tzinfo=created_at.tzinfo or UTC), issue)


def _link(item: str | int | _Link) -> tuple[str, str]:
    if not isinstance(item, _Link):
        return _name(item), ""
    if not (other := _name(item.depends_on_id or item.id)):
        raise ValueError("a dependency has no depends_on_id")
    return other, _name(item.type or item.dependency_type or "").replace("_", "-")


def _name(value: str | int) -> str:
    return str(value).strip().lower()
