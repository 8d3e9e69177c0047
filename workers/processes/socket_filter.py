"""A seccomp program that denies Unix sockets, and typing into a terminal. No mount would."""

import errno
import platform
import socket
import struct

from workers.processes.sandbox import CannotConfine

# The audit architecture, and the numbers of socket(2) and ioctl(2).
_MACHINES = {
    "x86_64": (0xC000003E, 41, 16),
    "aarch64": (0xC00000B7, 198, 29),
    "riscv64": (0xC00000F3, 198, 29),
}
# What these put in a terminal would be read by the user's own shell.
_TIOCSTI, _TIOCLINUX = 0x5412, 0x541C
# A ring can open a socket without socket(2).
_IO_URING_SETUP = 425
_FIRST_X32_CALL = 0x40000000
_LOAD, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x15, 0x35, 0x06
_CALL, _ARCHITECTURE, _FIRST_ARGUMENT, _SECOND_ARGUMENT = 0, 4, 16, 24
_ALLOW, _DENY = 0x7FFF0000, 0x00050000 | errno.EPERM


def socket_filter() -> bytes:
    """socketpair(2) stays, since asyncio and node's pipes need it."""
    if (machine := platform.machine()) not in _MACHINES:
        raise CannotConfine(f"Helix cannot filter system calls on {machine}", "Use a `command` agent")
    architecture, socket_call, ioctl_call = _MACHINES[machine]
    # The middle two are how many instructions to skip if the test holds, and if it does not.
    program = (
        (_LOAD, 0, 0, _ARCHITECTURE),
        (_IF_EQUAL, 0, 11, architecture),
        (_LOAD, 0, 0, _CALL),
        (_IF_AT_LEAST, 9, 0, _FIRST_X32_CALL),
        (_IF_EQUAL, 8, 0, _IO_URING_SETUP),
        (_IF_EQUAL, 0, 3, ioctl_call),
        (_LOAD, 0, 0, _SECOND_ARGUMENT),
        (_IF_EQUAL, 5, 0, _TIOCSTI),
        (_IF_EQUAL, 4, 3, _TIOCLINUX),
        (_IF_EQUAL, 0, 2, socket_call),
        (_LOAD, 0, 0, _FIRST_ARGUMENT),
        (_IF_EQUAL, 1, 0, socket.AF_UNIX),
        (_RETURN, 0, 0, _ALLOW),
        (_RETURN, 0, 0, _DENY),
    )
    return b"".join(struct.pack("=HBBI", *instruction) for instruction in program)
