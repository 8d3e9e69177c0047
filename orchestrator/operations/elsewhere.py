"""A shared database may have its service in another home."""

from orchestrator.domain.room import HERE
from orchestrator.git import disk
from orchestrator.operations.engine import Engine
from orchestrator.operations.hosts import read_hosts


def is_served_from_elsewhere(engine: Engine) -> bool:
    """This home's own lease tells nothing: it outlives a service that was killed."""
    service = read_hosts(engine).get(HERE)
    return bool(
        service and not service.silent and service.holder != disk.read_line(engine.home.root / "holder")
    )
