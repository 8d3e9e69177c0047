"""A project's repositories as one card works on them, and where its checkout of each lies."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from events.cards import LandingPrepared, WorkSubmitted
from events.config import Delivery, ProjectConfig
from events.values import Branching, Part
from orchestrator.git.repository import Repository, open_repository
from orchestrator.git.worktree import Worktree

INTEGRATION = "helix-integration"


@dataclass(frozen=True)
class Place:
    name: str
    url: str
    base: str
    subfolder: str
    """Empty for a project's only repository, whose checkout is the card's folder itself."""
    start: str = ""
    """A branch whose commits the card begins with."""
    remote: str = ""
    forge: str = ""
    follows: str = ""
    """The real base, where `base` is an integration branch."""

    @property
    def repository(self) -> Repository:
        return open_repository(self.url)

    @property
    def label(self) -> str:
        return self.named(self.base)

    def named(self, thing: str) -> str:
        """A branch or a ref, with its repository where there are several."""
        return f"{thing} in {self.name}" if self.subfolder else thing

    def file(self, path: str) -> str:
        """As it is reached from any of the card's checkouts."""
        return f"../{self.subfolder}/{path}" if self.subfolder else path

    def under(self, root: Path) -> Path:
        return root / self.subfolder

    def worktree(self, root: Path) -> Worktree:
        """`root` is the card's folder, which is named by its id."""
        return Worktree(self.repository, self.under(root), root.name)


def places_of(config: ProjectConfig, branching: Branching | None = None) -> list[Place]:
    """The primary comes first. A card's own base and start are branches of that one."""
    places, several = [], len(config.repositories) > 1
    for where in config.repositories:
        name, own = where.name or folder_of(where.url), branching or Branching()
        base, follows = own.base or where.branch, ""
        if where.remote and config.delivery is Delivery.INTEGRATION:
            base, follows = f"{INTEGRATION}/{base}", base
        folder = name if several else ""
        places.append(Place(name, where.url, base, folder, own.start, where.remote, where.forge, follows))
        branching = None
    return places


def bases_of(places: Sequence[Place]) -> str:
    return " and ".join(place.label for place in places)


def tips_of(places: Sequence[Place]) -> tuple[str, ...]:
    return tuple(place.repository.tip(place.base) for place in places)


def folder_of(url: str) -> str:
    return as_folder(Path(url).name.removesuffix(".git"))


def as_folder(name: str) -> str:
    return re.sub(r"[^\w.-]+", "-", name).strip(".-")[:50] or "repository"


def parts_of(places: Sequence[Place], event: WorkSubmitted | LandingPrepared | None) -> dict[Place, Part]:
    """A lone part that names none of them is the primary's, which has been moved or renamed since."""
    if event is None or not places:
        return {}
    by_name = {part.repository: part for part in event.parts}
    found = {place: by_name[place.name] for place in places if place.name in by_name}
    if found or len(by_name) > 1:
        return found
    parent = event.base_commit if isinstance(event, WorkSubmitted) else event.parent
    return {places[0]: Part(places[0].name, event.commit, parent)}


def changes_of(
    places: Sequence[Place], work: WorkSubmitted | None, landed: LandingPrepared | None
) -> dict[Place, Part]:
    """What a card changed in each repository: as it landed, or else as it was submitted."""
    return {
        place: part
        for event in (work, landed)
        for place, part in parts_of(places, event).items()
        if part.moves
    }
