"""Ending a tree of processes, with those that have left its session or lost their parent."""

import os
import signal
import sys
import time
from collections import defaultdict
from contextlib import suppress

import psutil

GRACE_SECONDS = 3.0
# A process in uninterruptible I/O outlasts SIGKILL, but runs none of its own code again.
_KILL_WAIT_SECONDS = 10.0
_POLL_SECONDS = 0.005


def end_marked(
    variable: str,
    value: str,
    grace: float = GRACE_SECONDS,
    *,
    session: int | None = None,
    both: bool = False,
    gently: signal.Signals = signal.SIGTERM,
) -> int:
    """Ends the processes with this marker or in this session (or `both`), and their descendants.

    Returns how many.
    """
    kill_at = time.monotonic() + grace
    give_up_at = kill_at + _KILL_WAIT_SECONDS
    seen: set[psutil.Process] = set()
    forbidden: set[psutil.Process] = set()
    living: list[psutil.Process] = []
    while found := [p for p in _find(variable, value, session, both, living) if p not in forbidden]:
        now = time.monotonic()
        if now > give_up_at:
            break
        gentle = now < kill_at
        for process in found:
            try:
                process.send_signal(gently if gentle else signal.SIGKILL)
            except psutil.NoSuchProcess:
                continue
            except psutil.AccessDenied:
                forbidden.add(process)
        seen.update(found)
        living = _wait([p for p in found if p not in forbidden], kill_at if gentle else now + 0.1)
    return len(seen - forbidden)


def _find(
    variable: str, value: str, session: int | None, both: bool, known: list[psutil.Process]
) -> list[psutil.Process]:
    """Parents come before their children, so that none is left to react to a child's death."""
    others = set(psutil.pids()) - {0, os.getpid()}
    test = all if both else any
    members = {pid for pid in others if test((_in_session(pid, session), is_marked(pid, variable, value)))}
    members.update(process.pid for process in known)
    if not members:
        return []
    processes: dict[int, psutil.Process] = {}
    children = defaultdict(list)
    for pid in others:
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            children[process.ppid()].append(pid)
            processes[pid] = process
    order = sorted(members.difference(*(children[pid] for pid in members)))
    for pid in order:
        order.extend(children.pop(pid, ()))
    return [processes[pid] for pid in dict.fromkeys(order) if pid in processes and _lives(processes[pid])]


def _in_session(pid: int, session: int | None) -> bool:
    try:
        return session is not None and os.getsid(pid) == session
    except OSError:
        return False


def is_marked(pid: int, variable: str, value: str) -> bool:
    try:
        if sys.platform == "linux":
            # Every process is asked after every run, and psutil's parsing costs several times as much.
            with open(f"/proc/{pid}/environ", "rb", buffering=0) as file:
                return os.fsencode(f"\0{variable}={value}\0") in b"\0" + file.readall()
        else:
            return psutil.Process(pid).environ().get(variable) == value
    except (OSError, psutil.Error):
        return False


def _lives(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def _wait(processes: list[psutil.Process], until: float) -> list[psutil.Process]:
    """Unlike `psutil.wait_procs`, this reaps nothing, so a child's exit status stays for its owner."""
    while (processes := [p for p in processes if _lives(p)]) and time.monotonic() < until:
        time.sleep(_POLL_SECONDS)
    return processes
