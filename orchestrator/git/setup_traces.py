"""Tells what set-up wrote from what the agent wrote, by looking before and after."""

from orchestrator.git.index import Index
from orchestrator.git.record import BeforeSetup, SetupTraces
from orchestrator.git.repository import Repository


def trace_setup(
    repository: Repository, index: Index, before: BeforeSetup, known: SetupTraces, goes_on: bool
) -> SetupTraces:
    """A later file in a folder that set-up made is the agent's, unless set-up `goes_on` beside it."""
    index.load(before.tree)
    folders = index.untracked() - before.untracked if goes_on else frozenset()
    stamps = index.untracked_stamps()
    made = known.made.union(folders, stamps)
    index.load(before.tree)
    index.take_in_files(SetupTraces(made, copied=known.copied))
    changes = repository.changes(before.tree, index.write_tree())
    # What is still new here was written while we looked.
    return SetupTraces(
        made | {change.path for change in changes if change.added},
        {change.path: (change.old, change.new) for change in changes if not change.added},
        stamps,
        known.copied,
    )


def written_since_setup(index: Index, traces: SetupTraces) -> list[str]:
    stamps = {path: stamp for path, stamp in index.untracked_stamps().items() if path not in traces.copied}
    return [path for path, stamp in stamps.items() if traces.owns(path) and traces.stamps.get(path) != stamp]
