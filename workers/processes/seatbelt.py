"""The sandbox on macOS."""

import json
from pathlib import Path

from workers.processes.sandbox import Sandbox

SEATBELT_REMEDY = "Run the service outside any other sandbox, where /usr/bin/sandbox-exec works."

_ALWAYS = (
    "(version 1)",
    "(allow default)",
    "(deny file-write* network* appleevent-send lsopen job-creation signal)",
    "(allow signal (target same-sandbox))",
    '(deny mach-lookup (global-name "com.apple.SecurityServer"))',
    '(allow file-write* (literal "/dev/null" "/dev/zero" "/dev/ptmx") (subpath "/dev/fd"))',
    '(allow file-write* (regex #"^/dev/ttys"))',
    '(allow network-bind network-inbound (local ip "localhost:*"))',
    '(allow network-outbound (remote ip "localhost:*"))',
)
_NETWORK = (
    '(allow network-bind network-inbound (local ip "*:*"))',
    '(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))',
)


def seatbelt(sandbox: Sandbox, temporary: Path) -> list[str]:
    """What goes before a command. The last rule that matches wins, so outer paths go first."""
    rules = [*_ALWAYS, *(_NETWORK if sandbox.network else ())]
    if sandbox.unix_sockets:
        rules.append("(allow network* (local unix-socket) (remote unix-socket))")
    access = dict.fromkeys((*sandbox.writable, temporary), "(allow file-read-data file-write* {0})")
    access |= dict.fromkeys(sandbox.read_only, "(allow file-read-data {0})(deny file-write* {0})")
    # Metadata stays readable, or no path through a hidden folder could be resolved.
    access |= dict.fromkeys(sandbox.hidden, "(deny file-read-data file-write* network-outbound {0})")
    for path in sorted(access):
        rules.append(access[path].format(f"(subpath {json.dumps(str(path), ensure_ascii=False)})"))
    return ["/usr/bin/sandbox-exec", "-p", "\n".join(rules)]
