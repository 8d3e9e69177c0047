"""Fills an empty home from an export, in one transaction. What that changes is appended as new events."""

import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import IO

import msgspec

from events import cards, log, projects
from events.database import InDoubt
from events.errors import HelixError
from events.values import Outcome
from orchestrator.backup import archive, hosted, work
from orchestrator.backup.errors import BadBackup
from orchestrator.backup.loading import load_log
from orchestrator.backup.paths import PathMap
from orchestrator.domain.project import Project
from orchestrator.domain.runs import Ending, end_run
from orchestrator.domain.wording import some_of
from orchestrator.git import remotes
from orchestrator.git.places import Place, parts_of, places_of
from orchestrator.git.process import GitError
from orchestrator.git.repository import branch_ref
from orchestrator.git.shelf import Unlanded
from orchestrator.git.wire import RemoteError
from orchestrator.home import Home
from orchestrator.operations.engine import Engine, Transaction
from orchestrator.operations.takeovers import note_of
from orchestrator.projections import queries
from orchestrator.projections.tables import Chore
from orchestrator.settings import Settings

ACTOR = "import"
PAUSE_REASON = "it was imported, and `helix resume` lets it run"
RUN_DETAIL = "The run was under way when its home was exported"
STAGING_PREFIX = "import-staging-"
NAMED_CARDS = 10


class Imported(msgspec.Struct):
    events: int = 0
    """Those of the file. `helix replay --at` this position shows the board as it was exported."""
    projects: list[Project] = []
    runs_ended: int = 0
    worktrees: int = 0
    notices: list[str] = []


def import_home(home: Home, settings: Settings, source: IO[bytes], moves: Mapping[str, str]) -> Imported:
    with home.locked(exclusive=True) as held:
        if not held:
            raise BadBackup(
                f"a service or another command is using {home.root}",
                "stop it, or set HELIX_HOME to a new folder",
            )
        with closing(Engine(home, settings)) as engine, ExitStack() as undo:
            with _kept_if_in_doubt(undo), engine.write(pull=False, alone=True) as transaction:
                if count := transaction.position:
                    where = engine.database.name if settings.database_url else home.root
                    raise BadBackup(
                        f"{where} is not empty: its log has {count:,} events",
                        "set HELIX_DATABASE_URL to a new database"
                        if settings.database_url
                        else "set HELIX_HOME to a new folder",
                    )
                for abandoned in home.root.glob(f"{STAGING_PREFIX}*"):
                    shutil.rmtree(abandoned)
                with tempfile.TemporaryDirectory(dir=home.root, prefix=STAGING_PREFIX) as folder:
                    imported = _Import(home, transaction, Path(folder), undo).run(source, PathMap(moves))
            undo.pop_all()
    return imported


@contextmanager
def _kept_if_in_doubt(undo: ExitStack) -> Iterator[None]:
    try:
        yield
    except InDoubt:
        undo.pop_all()
        raise


class _Import:
    def __init__(self, home: Home, transaction: Transaction, staging: Path, undo: ExitStack) -> None:
        self.home, self.transaction, self.staging, self.undo = home, transaction, staging, undo
        self.board = transaction.board
        self.result = Imported()

    def run(self, source: IO[bytes], paths: PathMap) -> Imported:
        transaction, result = self.transaction, self.result
        with archive.opening(source, self.staging) as (lines, manifest):
            load_log(self.board.db, lines)
        result.events, last_at = log.head(self.board.db)
        transaction.position, transaction.now = result.events, max(transaction.now, last_at)
        result.projects = queries.projects(self.board)
        self._check_names()
        self._map(paths)
        self._halt()
        directory = self.board.directory()
        hosted.restore(self.home, directory, self.staging / archive.HOSTED, self.undo)
        if keys := sum(key.revoked_at is None for key in directory.keys.values()):
            result.notices.append(
                f"the original's API keys ({keys}) open this home too: see `helix key list`"
            )
        for project in result.projects:
            self._restore(project, manifest.work if manifest else {})
        self._place(archive.RUNS, "*/*", self.home.runs)
        self._place(archive.ATTACHMENTS, "*", self.home.attachments)
        return result

    def _check_names(self) -> None:
        """They become folders in the home."""
        for project in self.result.projects:
            for place in places_of(project.config):
                if "/" in place.subfolder or place.subfolder in (".", ".."):
                    raise BadBackup(f"the log is damaged: {place.name!r} cannot be a repository's name")

    def _map(self, paths: PathMap) -> None:
        urls = {where.url for project in self.result.projects for where in project.config.repositories}
        for project in self.result.projects:
            if (config := hosted.rehomed(paths.config(project.config), self.home)) != project.config:
                self.transaction.record(project, [projects.ProjectConfigured(config)], ACTOR)
        if paths.unused:
            raise BadBackup(
                f"--map-path {min(paths.unused)} matches no repository and no agent's command",
                f"the repositories are: {', '.join(sorted(urls)) or 'none'}",
            )

    def _halt(self) -> None:
        for project in self.result.projects:
            reason = project.pause.reason if project.pause else PAUSE_REASON
            if not reason.startswith(PAUSE_REASON):
                reason = f"{PAUSE_REASON} (before that: {reason})"
            self.transaction.record(project, [projects.ProjectPaused(reason)], ACTOR)
        for card in queries.with_runs(self.board):
            assert card.run
            ending = Ending(cards.RunEnded(card.run.id, Outcome.INTERRUPTED, RUN_DETAIL))
            self.result.runs_ended += end_run(self.transaction, card, ending, ACTOR)

    def _restore(self, project: Project, worktrees: Mapping[str, Unlanded]) -> None:
        places = places_of(project.config)
        reached = {index: place for index, place in enumerate(places) if self._reach(project, index, place)}
        self._forget_stale_worktrees(project, list(reached.values()))
        for index in reached:
            self._restore_in(project, index, worktrees)
        for card in work.each_card(self.board.db, project.id):
            if card.opened:
                (note := note_of(self.home, card.id)).parent.mkdir(exist_ok=True)
                note.touch()
                self.result.notices.append(f"card {card.label} was open: the service will hand it back")

    def _restore_in(self, project: Project, index: int, worktrees: Mapping[str, Unlanded]) -> None:
        lacking, notices = [], self.result.notices
        for card in work.each_card(self.board.db, project.id):
            if card.done:
                continue
            places, root = places_of(project.config, card.branching), self.home.worktree(card.id)
            place = places[index]
            work.stand_apart(place, root)
            if unlanded := worktrees.get(work.numbered(card.id, index)):
                if card.branching and place.repository.resolve(branch_ref(place.base)) == [None]:
                    notices.append(
                        f"{place.url} lacks {place.base}, the base of card {card.label}, "
                        f"whose work is in commit {unlanded.commit}"
                    )
                    continue
                if ref := work.restore_worktree(place, root, unlanded, self.undo):
                    notices.append(f"card {card.label} had other work here, now kept as {place.named(ref)}")
                self.result.worktrees += 1
            part = parts_of(places, card.work).get(place)
            if part and place.repository.resolve(part.commit) == [None]:
                lacking.append(f"#{card.number}")
        if lacking:
            notices.append(
                f"{project.config.repositories[index].url} lacks the submitted work of "
                f"{some_of(lacking, NAMED_CARDS)}. "
                "Import an export made --with-files, or redo each with `helix spectask move CARD backlog`"
            )

    def _forget_stale_worktrees(self, project: Project, places: list[Place]) -> None:
        """Those that were due for clearing are the original's, so this home must never go for them."""
        for card in queries.needing(self.board, Chore.CLEAR):
            root = self.home.worktree(card.id)
            if card.project_id == project.id and not any(work.has_own_worktree(p, root) for p in places):
                self.transaction.record(card, [cards.WorktreeCleared()], ACTOR)

    def _reach(self, project: Project, index: int, place: Place) -> bool:
        """Reads the repository's bundle into it. The log is worth having without it."""
        bundle = self.staging / archive.bundle_name(work.numbered(project.id, index))
        try:
            remotes.refresh(place, may_push=False)
            place.repository.tip(place.base)
            if bundle.exists():
                work.restore_refs(place.repository, bundle, self.undo)
        except (GitError, RemoteError) as error:
            is_hosted = bool(project.config.repositories[index].id)
            self.result.notices.append(_without_repository(project, error, is_hosted))
            return False
        return True

    def _place(self, member: str, pattern: str, destination: Path) -> None:
        """Files that are there already outlived their log, and are no older than the export's."""
        staged = self.staging / member
        if not destination.exists():
            self.undo.callback(shutil.rmtree, destination, ignore_errors=True)
        for path in staged.glob(pattern):
            target = destination / path.relative_to(staged)
            if not target.exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                path.rename(target)


def _without_repository(project: Project, error: HelixError, is_hosted: bool) -> str:
    cure = error.hint if error.hint and "fetch" in error.hint else "give --map-path OLD=NEW if it has moved"
    if isinstance(error, RemoteError):
        cure = "its remote must be in reach, to be cloned again"
    if is_hosted:
        cure = "only an export made --with-files carries a hosted repository"
    return (
        f'"{project.config.name}" can be read and replayed, but none of its work was restored: '
        f"{error.message}\n  To carry on with it, import again into an empty home; {cure}"
    )
