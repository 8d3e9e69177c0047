"""A home moves from SQLite to PostgreSQL, and its commands work there."""

import http.client
import json
import subprocess
from contextlib import closing

import pytest

from tests.harness import HELIX, Site, eventually, quick
from tests.postgres_server import running_postgres

pytestmark = pytest.mark.outside


def test_a_home_moves_to_postgresql_and_carries_on_through_a_restart(tmp_path):
    with running_postgres() as server, closing(Site(tmp_path.resolve() / "old")) as old:
        old.apply(quick("a"), "b", approvals={"spec": "human", "implementation": "auto"})
        old.serve()
        old.until("a", "done")
        old.until("b", "spec_review")
        old.stop()
        old.helix("export", "--with-files", "-o", tmp_path / "home.tar.gz")

        with closing(Site(tmp_path.resolve() / "new", server.new_database())) as new:
            new.helix("import", tmp_path / "home.tar.gz")
            before = old.events()
            assert new.events()[: len(before)] == before
            assert "is not empty" in new.run("import", tmp_path / "home.tar.gz").stderr
            assert not new.home.database.exists()

            new.serve()
            key = new.helix("key", "create").strip()
            with closing(event_stream(new, key, after=len(before))) as stream:
                new.helix("replay", "--rebuild")
                server.restart()
                new.call("projects.set_paused", paused=False, project="test")
                new.act("judge", "b")
                new.until("b", "done")
                events = new.events()[len(before) :]
                assert [next(stream) for _ in events] == events

            assert old.landed() == [old.card(name)["id"] for name in "ab"]
            assert "equal a rebuild" in new.helix("replay", "--check")
            exported = new.helix("export", "-o", "-").splitlines()
            assert exported[1 : len(before) + 1] == old.helix("export", "-o", "-").splitlines()[1:-1]
            doctor = new.run("doctor")
            assert f"127.0.0.1:{server.port}" in doctor.stdout
            assert server.password not in doctor.stdout + doctor.stderr + new.service_log.read_text()


def test_an_autopilot_run_outlasts_an_outage_of_the_database(tmp_path):
    with running_postgres() as server, closing(Site(tmp_path.resolve(), server.new_database())) as site:
        site.apply(auto_start_backlog_tasks=False)
        site.helix("triage", "a")
        site.hold("a", "implement")
        said = tmp_path / "said"
        with said.open("w") as file:
            command = [HELIX, "run", "--max-cycles", "1"]
            run = subprocess.Popen(command, cwd=site.repo, env=site.environment, stdout=file, stderr=file)
        try:
            eventually(lambda: site.journal("a", "implement"))
            server.kill()
            site.release("a")
            eventually(lambda: "trying again" in said.read_text())
            server.start()
            assert run.wait(90) == 0, said.read_text()
        finally:
            run.terminate()
            run.wait()
        assert site.landed() == [site.card("a")["id"]]
        assert site.attempts("a", "implement") == [1]


def event_stream(site, key, after):
    """Connects at once, and never again."""
    ready = next(json.loads(line) for line in site.service_log.read_text().splitlines() if '"ready"' in line)
    connection = http.client.HTTPConnection("127.0.0.1", ready["port"], timeout=60)
    connection.request("GET", f"/api/v1/events?after={after}", headers={"Authorization": f"Bearer {key}"})
    response = connection.getresponse()

    def events():
        with closing(connection):
            yield from (json.loads(line[6:]) for line in response if line.startswith(b"data: "))

    return events()


def test_a_dry_run_changes_nothing(postgres_site):
    site = postgres_site
    site.apply(auto_start_backlog_tasks=False)
    site.helix("triage", "Add a thing")
    before = site.events()
    assert "Add a thing" in site.helix("run", "--dry-run")
    assert site.events() == before
