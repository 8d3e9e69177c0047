"""The programs that the CLI starts: `python -m workers serve`, `worker`, `doctor` and `dry-run`."""

import ctypes
import sys

from orchestrator.cli.output import as_a_program

M_ARENA_MAX = -8


def _share_one_heap() -> None:
    """Glibc gives threads heaps of their own, each of which keeps the most that it has ever held.

    A long drain would grow the service by half. `MALLOC_ARENA_MAX` would reach the agents too.
    """
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(M_ARENA_MAX, 1)


def main(program: str, *arguments: str) -> None:
    _share_one_heap()
    with as_a_program():
        if program == "serve":
            from workers.service import serve

            serve(temporary=arguments == ("temporary",))
        elif program == "worker":
            from workers.fleet.worker import work

            work(*arguments)
        elif program in ("install", "uninstall"):
            from workers.install.installing import install, uninstall

            sys.exit(install() if program == "install" else uninstall())
        elif program == "dry-run":
            from workers.dry_run import dry_run

            dry_run(*arguments)
        else:
            from workers.doctor import doctor

            sys.exit(doctor(*arguments))


if __name__ == "__main__":
    main(*sys.argv[1:])
