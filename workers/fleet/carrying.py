"""Brings a card's work to a worker, and takes it back to the service's shelf.

Beside each worktree is a list of the shelves that it is no older than, and of the runs that began from it.
The worktree is used again only if the service's shelf is on that list, and sent only by a run that is.
"""

from pathlib import Path

from orchestrator.domain.card import Card
from orchestrator.git import disk, packs, refs
from orchestrator.git.places import Place, parts_of
from orchestrator.git.repository import branch_ref
from orchestrator.git.shelf import packed_up, shelf_of, unpack
from orchestrator.home import Home
from workers.fleet.line import Line
from workers.fleet.messages import Fetch, Fetched, Keep
from workers.jobs.context import Job
from workers.jobs.station import works_in_worktree
from workers.jobs.turns import one_at_a_time
from workers.processes.supervision import StopSignal


def lineage_dir(home: Home, card_id: str) -> Path:
    return home.root / "lineage" / card_id


def discard(home: Home, card: Card, place: Place) -> None:
    """What the service never got stays under a ref here."""
    path, tree = lineage_dir(home, card.id) / place.name, place.worktree(home.worktree(card.id))
    shelves = [line for line in disk.read(path).decode().split() if not line.startswith("run_")]
    landed = parts_of([place], card.work).get(place)
    path.unlink(missing_ok=True)
    tree.remove(tree.kept_prefix, f"{shelves[-1]}^" if shelves else landed.commit if landed else None)


class Carrier:
    """For one repository of one run."""

    def __init__(self, line: Line, job: Job, place: Place) -> None:
        self._line, self._job, self._place = line, job, place
        self._lineage = lineage_dir(job.engine.home, job.card.id) / place.name
        self._pack = job.scratch / "carried.pack"
        self._known: list[str] = []
        self._sent_files = ""

    def bring(self) -> bool:
        """Gives whether the card is new to this host, or has been elsewhere since."""
        job, place = self._job, self._place
        shelf = self._fetch(job.stop).shelf
        if not works_in_worktree(job.card):
            return False
        tree = place.worktree(job.worktrees_root)
        moved = not (shelf and shelf in self._ancestors() and tree.site.load())
        if moved:
            discard(job.engine.home, job.card, place)
            if shelf:
                unpack(place.worktree(job.worktrees_root), place.base, shelf)
        self._remember(*filter(None, [shelf]), job.run.id)
        return moved

    def take_back(self, *, if_changed: bool = False) -> None:
        job, place = self._job, self._place
        if job.run.id not in self._ancestors():
            return
        repository, tree = place.repository, place.worktree(job.worktrees_root)
        record = tree.site.load()
        # In the middle of set-up, its files would pass for the agent's.
        if not record or record.before_setup is not None or not (shelf := packed_up(tree)):
            return
        files = repository.tree_of(shelf) if if_changed else ""
        if if_changed and files == self._sent_files:
            return
        kept = refs.refs_under(repository, tree.kept_prefix) | {shelf_of(tree): shelf}
        # After a restart, it has yet to learn what the service has.
        known = self._known or self._fetch(None).known
        self._remember(shelf)
        packs.write_pack(repository, kept.values(), known, self._pack)
        self._line.ask(Keep(job.card.id, job.run.id, place.name, kept, known), send=self._pack)
        self._known, self._sent_files = [*known, *kept.values()], files

    def _fetch(self, stop: StopSignal | None) -> Fetched:
        job, place = self._job, self._place
        job.scratch.mkdir(parents=True, exist_ok=True)
        # In turns, so that a new repository is copied once, and a base never moves back.
        with one_at_a_time(place.url, stop):
            tips = refs.branches(place.repository) if Path(place.url).exists() else {}
            commits = list(dict.fromkeys(filter(None, [tips.get(place.base), *tips.values()])))
            fetch = Fetch(job.card.id, job.run.id, place.name, commits)
            fetched: Fetched = self._line.ask(fetch, Fetched, receive=self._pack, stop=stop)
            if not Path(place.url).exists():
                packs.create_copy(Path(place.url), fetched.object_format)
            repository = place.repository
            packs.read_pack(repository, self._pack, fetched.wanted, fetched.known)
            for name, commit in fetched.branches.items():
                if tips.get(name) != commit:
                    refs.set_ref(repository, branch_ref(name), commit)
            for name, content in fetched.info.items():
                path = repository.common_dir / "info" / Path(name).name
                if not place.remote and disk.read(path) != content:
                    disk.write(path, content)
        self._known = [*fetched.known, *fetched.wanted]
        return fetched

    def _ancestors(self) -> list[str]:
        return disk.read(self._lineage).decode().split()

    def _remember(self, *names: str) -> None:
        self._lineage.parent.mkdir(parents=True, exist_ok=True)
        disk.write(self._lineage, "\n".join([*self._ancestors(), *names]).encode())
