"""Ports for servers that cannot choose their own, or must come back on the same one."""

import socket

_held = []


def reserved_port():
    """It stays bound, so the kernel gives it to nobody else. A server with SO_REUSEADDR can still listen."""
    _held.append(holder := socket.socket())
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return holder.getsockname()[1]
