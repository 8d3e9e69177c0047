from concurrent.futures import ThreadPoolExecutor

import pytest

from events.values import Spec
from orchestrator.git.process import GitError
from orchestrator.git.specs import store_spec

SPEC = Spec(requirements="# Café\n", design="done\ndata 3\n", tasks="")


def test_specs_live_on_an_orphan_branch_with_a_commit_only_for_a_change(desk):
    for spec in (SPEC, SPEC, Spec(requirements="revised", design=SPEC.design, tasks="")):
        store_spec(desk.repository, "000001_first", spec, "Store the spec")
    assert (
        desk.git("log", "--format=%an: %s", "helix-specs") == "Helix: Store the spec\nHelix: Store the spec"
    )
    assert desk.show("helix-specs~", "design/tasks/000001_first/requirements.md") == "# Café"
    assert desk.show("helix-specs", "design/tasks/000001_first/design.md") == "done\ndata 3"
    assert desk.git("status", "--porcelain") == ""


def test_no_spec_is_lost_among_threads(desk):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: store_spec(desk.repository, f"{number}_x", SPEC, "Spec"), range(8)))
    assert len(desk.git("ls-tree", "-r", "helix-specs").split("\n")) == 24


def test_a_checked_out_branch_and_a_folder_that_escapes_are_refused(desk):
    with pytest.raises(GitError, match="cannot be the name"):
        store_spec(desk.repository, "../x", SPEC, "Spec")
    store_spec(desk.repository, "1_x", SPEC, "Spec")
    desk.git("switch", "-q", "helix-specs")
    with pytest.raises(GitError, match="is checked out in"):
        store_spec(desk.repository, "2_x", SPEC, "Spec")
