"""The programs that the CLI starts: `python -m workers serve` and `python -m workers doctor`."""

import sys

from orchestrator.cli.output import reporting_errors


def main(program: str, *arguments: str) -> None:
    with reporting_errors():
        if program == "serve":
            from workers.service import serve

            serve(temporary=arguments == ("temporary",))
        else:
            from workers.doctor import doctor

            sys.exit(doctor(*arguments))


if __name__ == "__main__":
    main(*sys.argv[1:])
