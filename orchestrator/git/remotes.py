"""Keeps a base branch in step with its remote. For a repository given as a path there is none."""

from orchestrator.git import landing
from orchestrator.git.places import Place


def refresh(place: Place) -> None:
    """Brings the local base up to date, before work is cut from it or merged into it."""


def advance(
    place: Place, candidate: landing.Candidate
) -> landing.Landed | landing.BaseMoved | landing.Blocked:
    """Moves the base from the candidate's parent to its commit."""
    return landing.advance(place.repository, place.base, candidate)
