import http.client
import json
import subprocess
from contextlib import closing

from orchestrator.home import Home
from tests.harness import HELIX, gate, quick


def test_init_writes_a_file_that_applies_and_says_where_the_board_will_wait(site):
    site.commit({"go.mod": "module example\n"})
    site.helix("init")
    assert "go test ./..." in (site.repo / "project.yaml").read_text()
    assert "already exists" in site.run("init").stderr
    site.serve()
    applied = site.run("apply", "-f", "project.yaml")
    assert applied.stdout.startswith("Project created")
    assert "will wait for a person" in applied.stderr
    before = site.events()
    site.helix("apply", "-f", "project.yaml")
    assert site.events() == before
    assert f"Repository: {site.repo} (main)" in site.helix("project", "list")


def test_doctor_tries_the_project_in_a_fresh_worktree(site):
    (site.repo / "uncommitted").touch()
    site.apply(verify="cat uncommitted", agent={"runtime": "command", "command": ["no-such-agent"]})
    sick = site.run("doctor")
    assert sick.returncode == 1
    assert "FAIL test: verify" in sick.stdout
    assert "`no-such-agent` is missing" in sick.stdout
    assert sick.stdout.count("remedy:") == 2

    site.apply(verify="cat installed", startup={"install": "touch installed"})
    assert site.helix("doctor").endswith("All is well.\n")
    assert len(site.git("worktree", "list").splitlines()) == 1


def test_logs_follows_a_card_through_its_runs_until_it_is_done(site):
    site.script("a", "spec", f"echo thinking; {gate('a')}; succeed")
    site.script("a", "implement", "echo typing >&2; succeed")
    site.serve()
    site.apply("a", verify="echo checking$((1 + 1))")
    command = [HELIX, "logs", "-f", "1"]
    with subprocess.Popen(command, env=site.environment, stdout=subprocess.PIPE, text=True) as follower:
        try:
            assert "thinking\n" in iter(follower.stdout.readline, "")
        finally:
            site.release("a")
        rest = follower.stdout.read()
    assert follower.returncode == 0
    assert "thinking" not in rest
    assert rest.index("typing") < rest.index("checking2") < rest.index("Landed on main")
    assert "typing" not in site.helix("logs", 1, "--run", "last")


def test_a_piped_diff_applies_whatever_the_files_hold(site):
    site.script("a", "implement", r"printf 'caf\351\r\n' > latin1.txt; printf '\0\1' > image")
    site.serve()
    site.apply(quick("a"), approvals={"implementation": "human"})
    site.until("a", "implementation_review")
    with (site.folder / "patch").open("wb") as patch:
        command = [HELIX, "spectask", "diff", "1", "--binary"]
        subprocess.run(command, env=site.environment, stdout=patch, check=True, timeout=60)
    site.git("apply", "--whitespace=nowarn", patch.name)
    assert [(site.repo / name).read_bytes() for name in ("latin1.txt", "image")] == [b"caf\xe9\r\n", b"\0\1"]


def test_the_port_answers_healthz_and_offers_no_operation_without_a_key(site):
    site.serve()
    records = map(json.loads, site.service_log.read_text().splitlines())
    [port] = [record["port"] for record in records if record["event"] == "ready"]

    def status(method, path):
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
            connection.request(method, path)
            return connection.getresponse().status

    assert status("GET", "/healthz") == 200
    assert status("POST", "/operations/projects.listing") == 401
    assert site.home.socket.stat().st_mode & 0o077 == 0
    assert site.stop() == 0


def test_a_very_long_home_and_a_repository_with_packages_named_like_ours(site):
    site.warm = False
    # Far beyond what a socket's path may hold, and within the 512 bytes of SQLite's.
    site.home = Home(site.folder.joinpath(*["a rather long näme " * 7] * 2))
    site.environment["HELIX_HOME"] = str(site.home.root)
    names = ("events/__init__.py", "workers/__init__.py", "orchestrator/__init__.py", "click.py")
    site.commit(dict.fromkeys(names, "raise SystemExit('the repository was imported')\n"))
    site.serve()
    site.helix("apply", "-f", site.project_file("a", verify="test -e a.txt"))
    site.drained()
    assert "Status:     done" in site.helix("spectask", "get", 1)
    assert "All is well" in site.helix("doctor")


def test_control_characters_in_a_title_never_reach_a_terminal(site):
    title = "-x \x1b[2J\x1b]0;title\x07 \x9b31m \u202e $(false) ../é\nnext"
    site.script("any", "implement", 'echo "$HELIX_CARD_NAME"; echo work > work.txt')
    site.serve()
    site.apply()
    created = site.run("spectask", "create", f"--name={title}", "--prompt", title)
    site.drained()
    shown = [created.stdout, created.stderr, site.service_log.read_text(), site.git("log", "--all")]
    for command in ("spectask board", "spectask get 1", "logs 1", "events"):
        shown.append(site.helix(*command.split()))
    for text in shown:
        assert not set(text) & set("\x1b\x07\x9b\u202e"), text
    assert site.json("spectask", "get", 1, "--json")["name"] == title.replace("\n", " ")


def test_the_demo_merges_every_card_and_leaves_the_users_home_alone(site):
    done = site.run("demo", TMPDIR=str(site.scripts), HELIX_NOTIFY="theirs", HELIX_WORKERS="0")
    assert done.returncode == 0, done.stderr
    assert "The agent is a script" in done.stderr
    assert "All 8 cards merged" in done.stdout
    assert not site.home.root.exists()
    assert list(site.scripts.iterdir()) == []
