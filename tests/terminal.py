"""Types command lines at `helix` in this process, which spares each one the start of an interpreter."""

import contextlib
import json
import shlex
from subprocess import CompletedProcess
from unittest.mock import patch

from click.testing import CliRunner

from orchestrator.cli.main import main


class Terminal:
    """`names` are replaced in each line, so that a line can keep the placeholders of a manual."""

    def __init__(self, site):
        self.site = site
        self.names = {}
        self.variables = {}

    def filled(self, text):
        for name, value in self.names.items():
            text = text.replace(name, value)
        return text

    def run(self, line, stdin=""):
        words = shlex.split(self.filled(line))
        with (
            CliRunner().isolation(stdin, self.site.environment | self.variables) as (stdout, stderr, _),
            contextlib.chdir(self.site.repo),
            patch("sys.argv", words),
        ):
            try:
                main()
            except SystemExit as ended:
                return CompletedProcess(
                    words, ended.code, stdout.getvalue().decode(), stderr.getvalue().decode()
                )

    def __call__(self, line, stdin=""):
        """The output of a line that must succeed."""
        done = self.run(line, stdin)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def json(self, line):
        return json.loads(self(line))

    def refusal(self, line, stdin="", code=1):
        done = self.run(line, stdin)
        assert (done.returncode, done.stdout) == (code, ""), done.stderr
        assert "Helix itself failed" not in done.stderr
        return done.stderr

    def go_over_http(self):
        """From here on, lines go to the running service's port, with a key."""
        records = map(json.loads, self.site.service_log.read_text().splitlines())
        [port] = [record["port"] for record in records if record["event"] == "ready"]
        key = self("helix key create").strip()
        self.variables |= {"HELIX_URL": f"http://127.0.0.1:{port}", "HELIX_API_KEY": key}
