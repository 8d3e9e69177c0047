"""Removes the temporary folders of runs and rebuilds that were killed."""

from contextlib import suppress

from orchestrator.git.disk import erase
from orchestrator.operations.engine import Engine
from orchestrator.projections import rebuild


def clear_leftovers(engine: Engine) -> None:
    """Only for a service that has just taken the home, since nothing else can be using them then."""
    for folder in (*engine.home.scratch.glob("run_*"), *rebuild.scratch_folders(engine.database)):
        with suppress(OSError):
            erase(folder)
