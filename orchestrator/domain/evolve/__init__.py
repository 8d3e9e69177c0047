"""How each event changes its card. Importing a module here registers its handlers."""

from orchestrator.domain.evolve import autopilot, edits, gates, in_card, pulls, runs, takeovers  # noqa: F401
from orchestrator.domain.evolve.commands import new_card
from orchestrator.domain.evolve.registry import HALTING, HANDLERS

__all__ = ["HALTING", "HANDLERS", "new_card"]
