"""What a newcomer is told after a wrong guess."""

import pytest
from click.testing import CliRunner

from orchestrator.cli.main import helix
from orchestrator.project_file.reading import read_project_file
from orchestrator.project_file.unapplied import unapplied

FILE = "apiVersion: helix.ml/v1alpha1\nkind: Project\nmetadata: {name: app}\nspec: {verify: make test}\n"


@pytest.mark.parametrize(
    ("typed", "advice"),
    [
        ("spectask reject 1", "approve CARD --reject"),
        ("spectask aprove 1", "'approve'"),
        ("board", "`helix spectask board`"),
        ("stop", "Ctrl-C"),
        ("aply", "'apply'"),
    ],
)
def test_a_guessed_command_points_to_the_real_one(typed, advice):
    result = CliRunner().invoke(helix, typed)
    assert result.exit_code == 2
    assert advice in result.output
    assert "revert" not in result.output


def test_a_rejection_at_the_wrong_gate_is_not_told_to_approve(site):
    site.serve()
    site.apply("a", approvals={"spec": "human"})
    site.helix("logs", "-f", 1)
    refused = site.run("spectask", "approve", 1, "--implementation", "--reject", "--comments", "No")
    assert "at the other gate" in refused.stderr
    assert "--reject --comments TEXT`" in refused.stderr


def test_a_file_that_was_not_applied_is_noticed(tmp_path):
    def notes(text, applied, named=False):
        (tmp_path / "project.yaml").write_text(text)
        return "".join(unapplied(tmp_path, applied, named=named))

    applied = [read_project_file(FILE, source="project.yaml", folder=tmp_path).config]
    assert notes(FILE, applied) == ""
    assert "differs in `verify` from" in notes(FILE.replace("make test", "make check"), applied)
    assert "has not been applied" in notes(FILE, [])
    assert notes(FILE, [], named=True) == ""
    assert notes("another: tool", applied) == ""
