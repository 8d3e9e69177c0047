"""Which home is which, where several share a database."""

import hashlib
import os
import secrets
from contextlib import suppress
from pathlib import Path

from events.errors import Conflict
from orchestrator.domain.room import HERE
from orchestrator.git import disk
from orchestrator.home import Home
from orchestrator.operations.engine import Engine
from orchestrator.operations.hosts import read_hosts

MARK = "holder"
BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


def holder_of(home: Home) -> str:
    """The home's mark, and where its lock has force. So a copy, or a cloned machine, is another holder."""
    if not (mark := disk.read_line(home.root / MARK)):
        disk.write(home.root / MARK, (mark := secrets.token_hex(12)).encode(), durable=True)
    place = f"{os.uname().nodename}:{home.root}"
    with suppress(OSError):
        place += BOOT_ID.read_text()
    return f"{mark}_{hashlib.sha256(os.fsencode(place)).hexdigest()[:12]}"


def _is_in(home: Home, holder: str) -> bool:
    return holder.partition("_")[0] == disk.read_line(home.root / MARK)


def is_served_from_elsewhere(engine: Engine) -> bool:
    """This home's own lease tells nothing: it outlives a service that was killed."""
    service = read_hosts(engine).get(HERE)
    return bool(service and not service.silent and not _is_in(engine.home, service.holder))


def need_the_services_home(engine: Engine, files: str) -> None:
    """From another home, `files` would be missed, or put where the service never looks."""
    service = read_hosts(engine).get(HERE) if engine.database.shared else None
    if service and not service.gone and not _is_in(engine.home, service.holder):
        raise Conflict(
            f"{files} are in the service's home, and {engine.home.root} is another",
            "run this on the service's machine, with its HELIX_HOME",
        )
