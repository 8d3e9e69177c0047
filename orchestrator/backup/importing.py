"""Fills an empty home from an export, in one transaction. What that changes is appended as new events."""

import shutil
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack, closing
from pathlib import Path
from typing import IO

import msgspec

from events import cards, log, projects
from events.errors import HelixError
from events.values import Outcome
from orchestrator.backup import archive, work
from orchestrator.backup.errors import BadBackup
from orchestrator.backup.loading import load_log
from orchestrator.backup.paths import PathMap
from orchestrator.domain.project import Project
from orchestrator.domain.runs import Ending, end_run
from orchestrator.git.process import GitError
from orchestrator.git.repository import Repository, open_repository
from orchestrator.home import Home
from orchestrator.operations.engine import Engine, Transaction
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
            with engine.write(pull=False) as transaction:
                if count := transaction.position:
                    raise BadBackup(
                        f"{home.root} is not empty: its log has {count:,} events",
                        "set HELIX_HOME to a new folder",
                    )
                for abandoned in home.root.glob(f"{STAGING_PREFIX}*"):
                    shutil.rmtree(abandoned)
                with tempfile.TemporaryDirectory(dir=home.root, prefix=STAGING_PREFIX) as folder:
                    imported = _Import(home, transaction, Path(folder), undo).run(source, PathMap(moves))
            undo.pop_all()
    return imported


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
        self._map(paths)
        self._halt()
        for project in result.projects:
            self._restore(project, manifest.work if manifest else {})
        self._place_transcripts()
        return result

    def _map(self, paths: PathMap) -> None:
        urls = {where.url for project in self.result.projects for where in project.config.repositories}
        for project in self.result.projects:
            if (config := paths.config(project.config)) != project.config:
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

    def _restore(self, project: Project, worktrees: Mapping[str, work.Unlanded]) -> None:
        repository = self._reach(project)
        self._forget_stale_worktrees(project, repository)
        if repository is None:
            return
        base = project.config.repositories[0].branch
        lacking = []
        for card in work.each_card(self.board.db, project.id):
            if card.done:
                continue
            path = self.home.worktree(card.id)
            work.stand_apart(repository, path)
            if unlanded := worktrees.get(card.id):
                if ref := work.restore_worktree(repository, base, path, unlanded, self.undo):
                    self.result.notices.append(f"card {card.label} had other work here, now kept as {ref}")
                self.result.worktrees += 1
            if card.work and repository.resolve(card.work.commit) == [None]:
                lacking.append(f"#{card.number}")
        if lacking:
            more = f" and {len(lacking) - NAMED_CARDS} more" if len(lacking) > NAMED_CARDS else ""
            self.result.notices.append(
                f"{repository.path} lacks the submitted work of {', '.join(lacking[:NAMED_CARDS])}{more}. "
                "Import an export made --with-files, or redo each with `helix spectask move CARD backlog`"
            )

    def _forget_stale_worktrees(self, project: Project, repository: Repository | None) -> None:
        """Those that were due for clearing are the original's, so this home must never go for them."""
        for card in queries.needing(self.board, Chore.CLEAR):
            path = self.home.worktree(card.id)
            if card.project_id != project.id or (repository and work.has_own_worktree(repository, path)):
                continue
            self.transaction.record(card, [cards.WorktreeCleared()], ACTOR)

    def _reach(self, project: Project) -> Repository | None:
        """The repository, with the project's bundle read into it. The log is worth having without it."""
        if not project.config.repositories:
            return None
        where, bundle = project.config.repositories[0], self.staging / archive.bundle_name(project.id)
        try:
            repository = open_repository(where.url)
            repository.tip(where.branch)
            if bundle.exists():
                work.restore_refs(repository, bundle, self.undo)
        except GitError as error:
            self.result.notices.append(_without_repository(project, error))
            return None
        return repository

    def _place_transcripts(self) -> None:
        """Those that are there already outlived their log, and are no older than the export's."""
        staged = self.staging / archive.RUNS
        if not self.home.runs.exists():
            self.undo.callback(shutil.rmtree, self.home.runs, ignore_errors=True)
        for folder in staged.glob("*/*"):
            target = self.home.runs / folder.relative_to(staged)
            if not target.exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                folder.rename(target)


def _without_repository(project: Project, error: HelixError) -> str:
    cure = error.hint if error.hint and "fetch" in error.hint else "give --map-path OLD=NEW if it has moved"
    return (
        f'"{project.config.name}" can be read and replayed, but none of its work was restored: '
        f"{error.message}\n  To carry on with it, import again into an empty home; {cure}"
    )
