"""What the service and its thin client must agree on."""

PREFIX = "/api/v1"
OPERATIONS = f"{PREFIX}/operations"
WEB = f"{PREFIX}/web"
SIGNATURE = "Helix-Orchestrator"
"""A header by which the client tells our answers from those of some other server."""

BODY_BYTES = 32 << 20
"""Room for the largest project file, even if JSON escapes every character of it."""
