"""Work that has not landed: gathering it from a repository into a bundle, and putting it back."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

import sqlalchemy as sa

from events.errors import HelixError
from events.rows import STREAMED
from orchestrator.domain.card import Card
from orchestrator.domain.project import Project
from orchestrator.git import refs
from orchestrator.git.bundles import read_bundle, write_bundle
from orchestrator.git.places import Place, parts_of, places_of
from orchestrator.git.record import load_record
from orchestrator.git.refs import KEPT, refs_under
from orchestrator.git.registration import private_dir
from orchestrator.git.repository import Repository
from orchestrator.git.shelf import Unlanded, reopen, unlanded_in
from orchestrator.git.site import apart_key
from orchestrator.home import Home
from orchestrator.projections.tables import CARDS, decode_card

EXPORTED = "refs/helix/exported"


def numbered(name: str, index: int) -> str:
    """What an archive calls a project's bundle, or a card's worktree, of the repository at that index."""
    return f"{name}_{index}" if index else name


def each_card(db: sa.Connection, project_id: str) -> Iterator[Card]:
    """One at a time, whereas a board remembers every card that it loads."""
    query = sa.select(CARDS.c.state).where(CARDS.c.project_id == project_id)
    with db.execute(query, execution_options=STREAMED) as rows:
        yield from map(decode_card, rows.scalars())


def gather(db: sa.Connection, home: Home, project: Project, index: int, bundle: Path) -> dict[str, Unlanded]:
    """Writes one repository's bundle, unless there is nothing to put in it. Gives its worktrees."""
    places = places_of(project.config)
    place = places[index]
    repository = place.repository
    kept: dict[str, dict[str, str]] = defaultdict(dict)
    for ref, commit in refs_under(repository, KEPT).items():
        kept[ref.removeprefix(f"{KEPT}/").partition("/")[0]][ref] = commit
    heads: dict[str, str] = {}
    found: dict[str, Unlanded] = {}
    for card in each_card(db, project.id):
        heads |= kept.get(card.id, {})
        for name, event in (("submitted", card.work), ("prepared", card.prepared)):
            if not card.landed and (part := parts_of(places, event).get(place)):
                heads[f"{EXPORTED}/{card.id}/{name}"] = part.commit
        if not card.holds_worktree and not card.stale_tree:
            continue
        tree = place.worktree(home.worktree(card.id))
        work = unlanded_in(tree)
        if not work or repository.contains(place.base, work.commit):
            continue
        landed = parts_of(places, card.work if card.landed else None).get(place)
        if not card.done and (card.shelved or not card.stale_tree):
            heads[f"{EXPORTED}/{card.id}/worktree"] = work.commit
            found[numbered(card.id, index)] = work
        elif not (landed and landed.commit == work.commit):
            heads[f"{tree.kept_prefix}/{work.commit[:12]}"] = work.commit
    write_bundle(repository, heads, bundle, place.base)
    return found


def restore_refs(repository: Repository, bundle: Path, undo: ExitStack, prefix: str = KEPT) -> None:
    """A ref that the repository already has stays as it is."""
    kept = {ref: at for ref, at in read_bundle(repository, bundle).items() if ref.startswith(f"{prefix}/")}
    for ref, present in zip(kept, repository.resolve(*kept) if kept else (), strict=True):
        if present is None:
            refs.set_ref(repository, ref, kept[ref], repository.absent_id)
            undo.callback(_quietly, refs.delete_ref, repository, ref, kept[ref])


def restore_worktree(place: Place, root: Path, work: Unlanded, undo: ExitStack) -> str | None:
    """After `stand_apart`. Gives the ref of other work that an earlier home at this path had left."""
    tree = place.worktree(root)
    displaced = tree.remove(tree.kept_prefix, work.commit)
    # Removing took away the folder that kept this home apart.
    stand_apart(place, root)
    tree = place.worktree(root)
    undo.callback(_quietly, tree.remove, tree.kept_prefix, work.commit)
    reopen(tree, place.base, work)
    return displaced


def has_own_worktree(place: Place, root: Path) -> bool:
    """True only where a home is restored to the very path that it had."""
    tree = place.worktree(root)
    record = tree.site.load()
    return record is not None and record.path == str(tree.path)


def stand_apart(place: Place, root: Path) -> None:
    """Another home's record is left alone even if that home is out of sight, as in another container."""
    tree = place.worktree(root)
    record = load_record(private_dir(tree.repository, tree.card_id))
    if record and record.path != str(tree.path):
        private_dir(tree.repository, apart_key(tree.path, tree.card_id)).mkdir(exist_ok=True)


def _quietly(step: Callable[..., object], *arguments: object) -> None:
    """A step of undoing must not hide the error that called for it."""
    with suppress(HelixError):
        step(*arguments)
