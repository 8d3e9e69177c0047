"""Ids that follow from a name, so that a user or an agent has one without being registered."""

import hashlib
import re
from functools import lru_cache

_ULID_DIGITS = "0123456789abcdefghjkmnpqrstvwxyz"


def _derived(*parts: str) -> str:
    number = int.from_bytes(hashlib.sha256("\0".join(parts).encode()).digest()[:16])
    return "".join(_ULID_DIGITS[number >> shift & 31] for shift in range(125, -1, -5))


@lru_cache(maxsize=1024)
def user_id(name: str) -> str:
    return f"usr_{_derived(name)}"


def actor_id(actor: str) -> str:
    """A user's id. The scheduler and the agents go by their names."""
    kind, _, name = actor.partition(":")
    return user_id(name) if kind == "user" else actor


@lru_cache(maxsize=1024)
def agent_id(project_id: str, name: str) -> str:
    return f"app_{_derived(project_id, name)}"


def repository_id(repo_type: str, name: str, unique: str) -> str:
    words = (re.sub(r"[^a-z0-9]+", "-", part.lower()).strip("-")[:40] for part in (repo_type, name))
    return "-".join([*filter(None, words), _derived(unique)])
