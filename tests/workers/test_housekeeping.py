"""The chores that act only after a long time, on an engine whose clock is set by hand."""

import os
from contextlib import closing

import pytest

from orchestrator.domain.pauses import pause_project
from orchestrator.operations import runs
from orchestrator.operations.engine import Engine
from orchestrator.projections import queries
from orchestrator.settings import load_settings
from tests.harness import quick
from workers.chores import caches
from workers.chores.sandboxes import TrySandboxes


@pytest.fixture
def engine(site):
    with closing(Engine(site.home, load_settings())) as engine:
        yield engine


def project_of(engine):
    with engine.read() as board:
        return queries.projects(board)[0]


def skip(engine, seconds):
    now = engine.clock() + seconds * 1000
    engine.clock = lambda: now


def test_caches_go_when_unused_or_large_but_for_what_a_worktree_needs(site, engine, monkeypatch):
    site.apply(quick("a"))
    folder = site.home.root / "caches" / project_of(engine).id
    for name in ("cargo_home", "pip_cache_dir"):
        (folder / name).mkdir(parents=True)
        (folder / name / "package").write_text("x" * 10_000)
        (folder / name / "link").symlink_to(site.repo)
    caches.prune_caches(engine)
    assert len(os.listdir(folder)) == 2

    (tree := site.home.worktree(site.card("a")["id"])).mkdir(parents=True)
    with monkeypatch.context() as patch:
        patch.setattr(caches, "MOST_BYTES", 15_000)
        caches.prune_caches(engine)
    assert os.listdir(folder) == ["cargo_home"]

    tree.rmdir()
    engine.clock = lambda: engine.database.clock() + caches.UNUSED_MS + 1000
    caches.prune_caches(engine)
    assert os.listdir(folder.parent) == [] and (site.repo / "README.md").exists()


@pytest.mark.outside
def test_a_broken_sandbox_is_tried_ever_less_often_and_lifts_only_its_own_pause(site, engine, monkeypatch):
    site.apply(agent={"runtime": "codex_cli"})
    project, chore, tries = project_of(engine), TrySandboxes(engine), site.folder / "tries"
    broken = site.folder / "bin/bwrap"
    broken.write_text(f"#!/bin/sh\necho x >> {tries}; exit 1\n")
    broken.chmod(0o755)
    tries.touch()
    real_path = os.environ["PATH"]
    monkeypatch.setenv("PATH", str(broken.parent))
    monkeypatch.setenv("HOME", site.environment["HOME"])

    def pause(*arguments):
        runs.change_project(engine, project.id, lambda now: pause_project(now, *arguments))

    skip(engine, 1)
    pause("broken", project.config.agents[0].name)
    for seconds, count in ((59, 0), (1, 1), (119, 1), (1, 2)):
        skip(engine, seconds)
        chore()
        assert len(tries.read_text().split()) == count and project_of(engine).pause

    monkeypatch.setenv("PATH", real_path)
    skip(engine, 240)
    chore()
    assert not project_of(engine).pause

    pause("broken", project.config.agents[0].name)
    pause("for lunch")
    skip(engine, 3600)
    chore()
    assert project_of(engine).pause.reason == "for lunch"
