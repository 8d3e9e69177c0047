"""Runs first in a sandbox that has a network of its own: `python -I -S THIS CHANNEL PORTS COMMAND...`.

It opens the gateway's doors on that network, hands them out over CHANNEL, and becomes COMMAND.
"""

import os
import signal
import socket
import sys

_LOOPBACK = "localhost,127.0.0.1,::1"


def main(channel: str, ports: str, *command: str) -> None:
    forwarded = [socket.create_server(("127.0.0.1", int(port))) for port in ports.split()]
    proxy = socket.create_server(("127.0.0.1", 0))
    with socket.socket(socket.AF_UNIX, socket.SOCK_STREAM, 0, int(channel)) as outside:
        socket.send_fds(outside, [b"."], [door.fileno() for door in (proxy, *forwarded)])
    url = f"http://127.0.0.1:{proxy.getsockname()[1]}"
    for name, value in {
        "http_proxy": url,
        "https_proxy": url,
        "all_proxy": "",
        "no_proxy": _LOOPBACK,
    }.items():
        os.environ[name] = os.environ[name.upper()] = value
    # Python ignores the first two, and an attended sandbox the others. The command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGINT, signal.SIGQUIT):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvp(command[0], command)
    except OSError as error:
        print(f"{command[0]}: {error.strerror}", file=sys.stderr)
        sys.exit(127)


if __name__ == "__main__":
    main(*sys.argv[1:])
