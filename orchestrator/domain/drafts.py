"""A card as someone asks for it, before it has an id."""

from msgspec import Struct

from events.tracking import Errand, Tracking
from events.values import Branching, Priority


class Draft(Struct, frozen=True):
    """In a project file, `depends_on` holds other tasks' keys or titles. Elsewhere it names cards."""

    title: str
    description: str = ""
    key: str = ""
    priority: Priority = Priority.MEDIUM
    type: str = "task"
    labels: tuple[str, ...] = ()
    just_do_it: bool = False
    agent: str = ""
    depends_on: tuple[str, ...] = ()
    tracking: Tracking | None = None
    errand: Errand | None = None
    branching: Branching | None = None
