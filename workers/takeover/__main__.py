"""The program that `helix spectask open` becomes."""

import sys

from orchestrator.cli.output import reporting_errors

if __name__ == "__main__":
    with reporting_errors():
        from workers.takeover.opening import open_card

        sys.exit(open_card(sys.argv[2], shell=sys.argv[1] == "shell"))
