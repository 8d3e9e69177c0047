from pathlib import Path

import pytest

from events.config import Ssh
from events.errors import HelixError
from orchestrator.project_file.powers import commands_in
from orchestrator.project_file.reading import read_project_file


def config(ssh):
    text = f"metadata: {{name: p}}\nspec:\n  ssh: {ssh}\n"
    return read_project_file(text, source="p.yaml", folder=Path("/")).config


def test_the_folder_is_the_home_unless_given_and_a_host_needs_consent():
    assert config("{host: me@gpu-box, directory: ~/train}").ssh == Ssh("me@gpu-box", "~/train")
    assert config("{host: box}").ssh == Ssh("box", "~")
    assert commands_in(config("{host: box}"))["ssh.host"] == "box"


@pytest.mark.parametrize(
    ("ssh", "problem"),
    [
        ("{host: -oProxyCommand=true}", "is not a host"),
        ("{host: 'box; true'}", "is not a host"),
        ("{directory: /srv}", "host"),
        ('{host: box, directory: "a\\nb"}', "must be one line"),
        ("{host: box}\n  repository: {url: .}", "either `ssh` or a repository"),
    ],
)
def test_what_ssh_would_misread_is_refused_with_its_line(ssh, problem):
    with pytest.raises(HelixError, match=rf"p\.yaml:3: .*{problem}"):
        config(ssh)
