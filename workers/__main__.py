"""The programs that the CLI starts: `python -m workers serve`, `worker`, `doctor` and `dry-run`."""

import sys

from orchestrator.cli.output import as_a_program


def main(program: str, *arguments: str) -> None:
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
