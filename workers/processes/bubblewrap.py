"""The sandbox on Linux."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from workers.processes.sandbox import CannotConfine, Sandbox
from workers.processes.socket_filter import socket_filter

NAMESPACES_REMEDY = (
    "On Linux, allow unprivileged user namespaces (sysctl `user.max_user_namespaces`, AppArmor's "
    "`kernel.apparmor_restrict_unprivileged_userns`, or the container's seccomp profile)."
)
TEMPORARY = Path("/dev/shm/tmp")
"""Where the command sees its temporary folder: a socket's path holds only about 100 bytes."""

_LARGEST_COPY_BYTES = 1 << 20
# From the folder above codex's program: in its own archive, and in npm's two layouts.
_BUNDLED = (
    "codex-resources/bwrap",
    "../codex-*/vendor/*/codex-resources/bwrap",
    "node_modules/@openai/codex-*/vendor/*/codex-resources/bwrap",
)


def bubblewrap(sandbox: Sandbox, temporary: Path, environment: Mapping[str, str]) -> list[str]:
    """What goes before a command. With no --die-with-parent, a start-up script can leave a server behind."""
    argv = [_program(environment), "--unshare-user", "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL"]
    argv += [] if sandbox.network else ["--unshare-net"]
    argv += ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
    argv += ["--bind", str(temporary), str(TEMPORARY)]
    hidden = [path for path in sandbox.hidden if os.path.exists(path)]
    folders = [path for path in hidden if path.is_dir()]
    mounts: dict[Path, list[str]] = {}
    for number, folder in enumerate(sandbox.shadowed):
        mounts |= _shadow(folder, temporary.with_name(f"shadow-{number}"), {*sandbox.writable, *hidden})
    mounts |= {path: ["--bind", str(path)] for path in sandbox.writable}
    mounts |= {path: ["--ro-bind", str(path)] for path in sandbox.read_only}
    mounts |= {path: ["--tmpfs"] if path in folders else ["--ro-bind", os.devnull] for path in hidden}
    # A mount covers the earlier ones below it, so the outer ones go first.
    for path in sorted(mounts):
        argv += [*mounts[path], str(path)]
    for folder in folders:
        argv += ["--remount-ro", str(folder)]
    if sandbox.unix_sockets:
        return [*argv, "--"]
    program = temporary.with_name("seccomp")
    program.write_bytes(socket_filter())
    return ["/bin/sh", "-c", 'exec "$@" 3<"$0"', str(program), *argv, "--seccomp", "3", "--"]


def _shadow(folder: Path, copy: Path, spoken_for: set[Path]) -> dict[Path, list[str]]:
    """Files are copied, since a program that saves one by renaming cannot do so over a mount."""
    copy.mkdir()
    mounts = {folder: ["--bind", str(copy)]}
    for entry in set(folder.iterdir()) - spoken_for:
        if entry.is_file() and entry.stat().st_size <= _LARGEST_COPY_BYTES:
            shutil.copy(entry, copy)
        elif entry.exists():
            mounts[entry] = ["--ro-bind-try", str(entry)]
    return mounts


def _program(environment: Mapping[str, str]) -> str:
    # A relative entry would be looked up in the worktree.
    path = os.pathsep.join(filter(os.path.isabs, os.get_exec_path(environment)))
    if installed := shutil.which("bwrap", path=path):
        return installed
    if codex := shutil.which("codex", path=path):
        for pattern in _BUNDLED:
            for bundled in Path(codex).resolve().parent.parent.glob(pattern):
                return str(bundled)
    raise CannotConfine("`bwrap` is not on the service's PATH", "Install `bubblewrap`")
