"""Tells what set-up wrote from what the agent wrote, by looking before and after."""

from orchestrator.git.index import Index
from orchestrator.git.record import BeforeSetup, SetupTraces
from orchestrator.git.repository import Repository


def trace_setup(repository: Repository, index: Index, before: BeforeSetup, known: SetupTraces) -> SetupTraces:
    index.load(before.tree)
    made = known.made | (index.untracked() - before.untracked)
    index.take_in_files(SetupTraces(made))
    changes = repository.changes(before.tree, index.write_tree())
    # What is still new here was written into an untracked folder that was there before.
    return SetupTraces(
        made | {change.path for change in changes if change.added},
        {change.path: (change.old, change.new) for change in changes if not change.added},
    )
