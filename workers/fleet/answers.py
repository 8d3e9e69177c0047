"""What the service does for its workers. It leaves its home as if it had done their runs itself."""

from contextlib import suppress
from pathlib import Path

from events import cards
from events.errors import HelixError
from orchestrator.domain.card import Card
from orchestrator.git import disk, packs, refs, remotes
from orchestrator.git.places import Place, changes_of, places_of
from orchestrator.git.repository import branch_ref
from orchestrator.git.shelf import put_away, shelf_of
from orchestrator.operations import pulses, runs
from orchestrator.operations.engine import Engine
from orchestrator.projections import queries
from workers.fleet import messages
from workers.fleet.messages import Piece
from workers.fleet.run_files import checked, write_piece
from workers.jobs import spec_files
from workers.jobs.allowance import POSTED
from workers.jobs.clearing import clear_worktree
from workers.jobs.context import Stopped
from workers.jobs.station import works_in_worktree
from workers.jobs.turns import one_at_a_time

INFO_FILES = ("exclude", "attributes")


def answer(engine: Engine, request: messages.Request, file: Path) -> tuple[object, Path | None]:
    """`file` holds what came with the request. Gives the reply, and the file that goes with it."""
    match request:
        case messages.Fetch():
            return _fetch(engine, request, file), file
        case messages.Keep():
            _keep(engine, request, file)
        case messages.ReadAttachment(attachment_id):
            return _found(engine.home.attachment(checked(attachment_id)))
        case messages.ReadTranscript(card_id, run_id):
            return _found(engine.home.run_log(checked(card_id), checked(run_id)))
        case messages.Append():
            return _append(engine, request), None
        case messages.Finish():
            _finish(engine, request)
    return None, None


def _found(path: Path) -> tuple[bool, Path | None]:
    return (True, path) if path.is_file() else (False, None)


def _of_run(engine: Engine, card_id: str, run_id: str) -> tuple[Card, dict[str, Place]]:
    """This is the fence: a host whose run was given up can change nothing of the card's."""
    with engine.read() as board:
        card = board.card(card_id)
        if not card.run or card.run.id != run_id:
            raise Stopped
        return card, {
            place.name: place for place in places_of(board.project(card.project_id).config, card.branching)
        }


def _place(places: dict[str, Place], name: str) -> Place:
    if name not in places:
        raise HelixError(f"the project no longer has the repository {name}")
    return places[name]


def _fetch(engine: Engine, request: messages.Fetch, pack: Path) -> messages.Fetched:
    clear_worktree(engine, request.card_id, by_run=True)
    with one_at_a_time(request.card_id):
        card, places = _of_run(engine, request.card_id, request.run_id)
        place = _place(places, request.place)
        if place.follows or (place.remote and not _has_any(place, request.commits[:1])):
            # With no commit in common, each side would send the other the whole history.
            remotes.refresh(place)
        repository, tree = place.repository, place.worktree(engine.home.worktree(card.id))
        if works_in_worktree(card) and tree.site.load():
            put_away(tree)
            with suppress(OSError):
                engine.home.worktree(card.id).rmdir()
        (shelf,) = repository.resolve(shelf_of(tree)) if card.roamed else (None,)
    # A worker fetches from a remote itself, but only the service moves an integration branch.
    names = [place.base] if place.follows or not place.remote else []
    # The branch that the card began from may have been deleted since.
    if place.start and not place.remote and (not shelf or repository.resolve(branch_ref(place.start))[0]):
        names.append(place.start)
    branches = {name: repository.tip(name) for name in names}
    work = changes_of(list(places.values()), card.work, None).get(place)
    wanted = [*branches.values(), *filter(None, [shelf])]
    wanted += packs.held(repository, [work.commit, work.parent]) if work else []
    known = packs.held(repository, request.commits)
    packs.write_pack(repository, wanted, known, pack)
    info = {name: disk.read(repository.common_dir / "info" / name) for name in INFO_FILES}
    return messages.Fetched(wanted, known, branches, shelf, repository.object_format, info)


def _has_any(place: Place, commits: list[str]) -> bool:
    return Path(place.url).exists() and bool(packs.held(place.repository, commits))


def _keep(engine: Engine, request: messages.Keep, pack: Path) -> None:
    with one_at_a_time(request.card_id):
        card, places = _of_run(engine, request.card_id, request.run_id)
        repository = _place(places, request.place).repository
        packs.read_pack(repository, pack, request.refs.values(), request.known)
        for ref, commit in request.refs.items():
            if ref.startswith(f"{refs.kept_prefix(card.id)}/"):
                refs.set_ref(repository, ref, commit)


def _append(engine: Engine, request: messages.Append) -> list[Piece]:
    with engine.read() as board:
        about = {card_id: board.card(card_id) for card_id in {p.card_id for p in request.pieces}}
        spending = {about[piece.card_id].project_id for piece in request.pieces if piece.name == POSTED}
        others = (
            [card for card in queries.with_runs(board) if card.project_id in spending] if spending else []
        )
    for piece in request.pieces:
        if not about[piece.card_id].deleted:
            write_piece(engine.home, piece)
    if any(piece.name == pulses.FILE for piece in request.pieces):
        engine.pulses.version += 1
    return [
        Piece(card.id, card.run.id, POSTED, 0, posted)
        for card in others
        if card.run and (posted := disk.read(engine.home.run_dir(card.id, card.run.id) / POSTED))
    ]


def _finish(engine: Engine, request: messages.Finish) -> None:
    ending = request.ending
    card, places = _of_run(engine, request.card_id, ending.ended.run_id)
    written, primary = ending.result, next(iter(places.values()), None)
    if isinstance(written, cards.SpecWritten) and primary:
        runs.note(engine, card.id, ending.ended.run_id, spec_files.store(primary, card, written.spec))
    runs.finish(engine, card.id, ending)
