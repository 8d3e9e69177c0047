"""`spec.ssh`: a project whose cards are worked on by hand, on another machine."""

import re

from events.config import Ssh
from orchestrator.project_file.problems import Problem, quoted
from orchestrator.project_file.schema import SpecSection

# ssh would take a leading dash for an option, and may put the name into a ProxyCommand's shell.
_HOST = re.compile(r"\w[\w.@:%+\[\]-]*|ssh://\w[\w.@:%+\[\]-]*", re.ASCII)


def read_ssh(spec: SpecSection) -> Ssh | None:
    if spec.ssh is None:
        return None
    if spec.repository or spec.repositories:
        raise Problem(spec.line("ssh"), "a project has either `ssh` or a repository", "remove one of them")
    host, directory = spec.ssh.host, spec.ssh.directory.strip() or "~"
    if not _HOST.fullmatch(host):
        hint = "write what you would give to ssh, such as me@gpu-box; options belong in ~/.ssh/config"
        raise Problem(spec.line("ssh", "host"), f"{quoted(host)} is not a host", hint)
    if not directory.isprintable():
        raise Problem(
            spec.line("ssh", "directory"), "`directory` must be one line", "remove its control characters"
        )
    return Ssh(host, directory)
