"""Work that has not landed: gathering it from a repository into a bundle, and putting it back."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

import msgspec
import sqlalchemy as sa

from events.errors import HelixError
from orchestrator.domain.card import Card
from orchestrator.domain.project import Project
from orchestrator.git import refs
from orchestrator.git.bundles import read_bundle, write_bundle
from orchestrator.git.record import load_record
from orchestrator.git.registration import key_for_path, private_dir
from orchestrator.git.repository import Repository, open_repository
from orchestrator.git.site import Site
from orchestrator.git.worktree import Worktree
from orchestrator.home import Home
from orchestrator.projections.tables import CARDS, decode_card

KEPT = "refs/helix/kept"
EXPORTED = "refs/helix/exported"


class Unlanded(msgspec.Struct, frozen=True):
    """A card's worktree: a commit of its files as they stood, and what git cannot tell from that."""

    commit: str
    branch: str
    origin: str
    marked_conflicts: tuple[str, ...] = ()
    unmarked_conflicts: tuple[str, ...] = ()


def each_card(db: sa.Connection, project_id: str) -> Iterator[Card]:
    """One at a time, whereas a board remembers every card that it loads."""
    with db.execute(sa.select(CARDS.c.state).where(CARDS.c.project_id == project_id)) as rows:
        yield from map(decode_card, rows.scalars())


def gather(db: sa.Connection, home: Home, project: Project, bundle: Path) -> dict[str, Unlanded]:
    """Writes the bundle, unless there is nothing to put in it. Gives the worktrees by their cards' ids."""
    where = project.config.repositories[0]
    repository = open_repository(where.url)
    kept = _kept_refs(repository)
    heads: dict[str, str] = {}
    found: dict[str, Unlanded] = {}
    for card in each_card(db, project.id):
        heads |= kept.get(card.id, {})
        under_way = card.begun and not card.done
        for name, event in (("submitted", card.work), ("prepared", card.prepared)):
            if event and not card.landed:
                heads[f"{EXPORTED}/{card.id}/{name}"] = event.commit
        if not under_way and not card.stale_tree:
            continue
        tree = Worktree(repository, home.worktree(card.id))
        record, commit = Site(repository, tree.path).load(), tree.snapshot()
        if not record or not commit or repository.contains(where.branch, commit):
            continue
        if not card.stale_tree:
            heads[f"{EXPORTED}/{card.id}/worktree"] = commit
            found[card.id] = Unlanded(
                commit, record.branch, record.origin, record.marked_conflicts, record.unmarked_conflicts
            )
        elif not (card.landed and card.work and card.work.commit == commit):
            heads[f"{KEPT}/{card.id}/{commit[:12]}"] = commit
    write_bundle(repository, heads, bundle, where.branch)
    return found


def _kept_refs(repository: Repository) -> dict[str, dict[str, str]]:
    by_card: dict[str, dict[str, str]] = defaultdict(dict)
    for line in repository.git("for-each-ref", "--format=%(refname) %(objectname)", KEPT).text.splitlines():
        ref, _, commit = line.partition(" ")
        by_card[ref.removeprefix(f"{KEPT}/").partition("/")[0]][ref] = commit
    return by_card


def restore_refs(repository: Repository, bundle: Path, undo: ExitStack) -> None:
    """A ref that the repository already has stays as it is."""
    kept = {ref: at for ref, at in read_bundle(repository, bundle).items() if ref.startswith(f"{KEPT}/")}
    for ref, present in zip(kept, repository.resolve(*kept) if kept else (), strict=True):
        if present is None:
            refs.set_ref(repository, ref, kept[ref], repository.absent_id)
            undo.callback(_quietly, refs.delete_ref, repository, ref, kept[ref])


def restore_worktree(
    repository: Repository, base: str, path: Path, work: Unlanded, undo: ExitStack
) -> str | None:
    """After `stand_apart`. Gives the ref of other work that an earlier home at this path had left."""
    tree, prefix = Worktree(repository, path), f"{KEPT}/{path.name}"
    displaced = tree.remove(prefix, work.commit)
    # Removing took away the folder that kept this home apart.
    stand_apart(repository, path)
    tree = Worktree(repository, path)
    undo.callback(_quietly, tree.remove, prefix, work.commit)
    tree.open(base, work.branch, work.commit)
    site = Site(repository, tree.path)
    if record := site.load():
        record.marked_conflicts, record.unmarked_conflicts = work.marked_conflicts, work.unmarked_conflicts
        record.origin = repository.resolve(f"{work.origin}^{{commit}}")[0] or record.origin
        site.save(record)
    return displaced


def has_own_worktree(repository: Repository, path: Path) -> bool:
    """True only where a home is restored to the very path that it had."""
    record = Site(repository, path).load()
    return record is not None and record.path == str(path)


def stand_apart(repository: Repository, path: Path) -> None:
    """Another home's record is left alone even if that home is out of sight, as in another container."""
    record = load_record(private_dir(repository, path.name))
    if record and record.path != str(path):
        private_dir(repository, f"{path.name}-{key_for_path(path)}").mkdir(exist_ok=True)


def _quietly(step: Callable[..., object], *arguments: object) -> None:
    """A step of undoing must not hide the error that called for it."""
    with suppress(HelixError):
        step(*arguments)
