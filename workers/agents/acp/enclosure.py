"""The sandbox around a whole ACP agent, and the local addresses that it may still reach."""

import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from workers.agents.acp.profiles import Profile
from workers.agents.confinement import other_runs, read_only, unreadable, writable
from workers.agents.interface import Launch
from workers.jobs.caches import DISPOSABLE
from workers.processes.credentials import forge_login_files
from workers.processes.gateway import Address, address_of
from workers.processes.sandbox import Sandbox

_URL = re.compile(r"https?://(?:[^\s/@\"']+@)?(?:[\w.-]+|\[[\da-f:]+\])(?::\d+)?", re.I)
_NAMES_A_SERVER = re.compile(r"(BASE_URL|API_BASE|_HOST|_ENDPOINT|_CONFIG_CONTENT)$")
_SETTINGS_FILES = ("settings.json", ".env", "opencode.json*", "config.*", "custom_providers/*.json")


def enclosure(launch: Launch, profile: Profile) -> Sandbox:
    settings, state = ([path.resolve() for path in paths] for paths in (profile.settings, profile.state))
    logins = [path.parent.resolve() / path.name for path in profile.logins if path.is_file()]
    pointers = [folder.resolve() / ".git" for folder in launch.checkouts]
    secrets = [*unreadable(launch), *(path.resolve() for path in forge_login_files(launch.environment))]
    secrets += other_runs(launch)
    own = {*settings, *state}
    return Sandbox(
        writable=(*writable(launch), *state, *logins),
        read_only=(
            *(path for path in read_only(launch) if path.exists()),
            *(path for path in pointers if path.exists() and not path.is_symlink()),
        ),
        shadowed=tuple(settings),
        hidden=tuple(path for path in secrets if own.isdisjoint(path.parents)),
        scratch=launch.spool_dir.parent.resolve(),
        # Seatbelt has no network of its own to put a gateway on.
        network=launch.agent.network or sys.platform != "linux",
        temporary_variables=DISPOSABLE,
    )


def named_addresses(profile: Profile, environment: Mapping[str, str]) -> tuple[Address, ...]:
    """Where the user has said that a model is. The agent can change none of these sources."""
    found = set()
    for text in _sources(profile, environment):
        for url in _URL.findall(text):
            with suppress(ValueError):
                found.add(address_of(url))
    return tuple(sorted(found))


def _sources(profile: Profile, environment: Mapping[str, str]) -> Iterator[str]:
    yield from profile.argv
    yield from (value for name, value in environment.items() if _NAMES_A_SERVER.search(name))
    if (ollama := environment.get("OLLAMA_HOST")) and "://" not in ollama:
        yield f"http://{ollama}" if ":" in ollama else f"http://{ollama}:11434"
    files = [file for folder in profile.settings for name in _SETTINGS_FILES for file in folder.glob(name)]
    for file in (*files, *map(Path, filter(None, [environment.get("OPENCODE_CONFIG")]))):
        with suppress(OSError):
            yield file.read_text("utf-8", errors="replace")
