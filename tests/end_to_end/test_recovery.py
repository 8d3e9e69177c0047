"""The service dies, stops or sleeps at a chosen moment."""

import json
import os
import shutil
import signal
import sys
import time

import psutil
import pytest

from events import cards
from events.values import Outcome, Stage
from orchestrator.cli import client
from orchestrator.domain.room import Room
from orchestrator.domain.runs import Ending
from orchestrator.operations import projects, runs
from orchestrator.operations.engine import Engine
from orchestrator.operations.registry import Call
from orchestrator.settings import Settings
from tests.aftermath import at_work, lives, outcomes, processes_of
from tests.harness import eventually, gate, quick
from workers.chores import awake

HALF_DONE = f'echo "$HELIX_RUN_ID" >> half.txt; echo "words of $HELIX_RUN_ID"; {gate("a")}; succeed'


def program(site, name, text):
    path = site.folder / "bin" / name
    path.unlink(missing_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


def half_way(site, **spec):
    site.script("a", "implement", HALF_DONE)
    site.apply(quick("a"), **spec)
    agent = at_work(site)
    eventually(lambda: "words of" in site.home.run_log(site.card("a")["id"], agent["run_id"]).read_text())
    return agent


def guardian_of(site):
    (guardian,) = [c for c in psutil.Process(site.service.pid).children() if "helix-guardian" in c.cmdline()]
    return guardian


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT], ids=lambda how: how.name)
def test_a_run_that_the_service_cuts_short_goes_on_in_its_worktree_and_costs_no_attempt(site, how):
    first = half_way(site)

    assert site.stop(how) == (-how if how is signal.SIGKILL else 0)
    eventually(lambda: not processes_of(site))
    assert "no service is running" in site.card("a")["queue_reason"]
    site.release("a")
    site.serve()
    site.drained()

    assert site.attempts("a", "implement") == [1, 1]
    assert outcomes(site, "a") == ["interrupted", "succeeded", "succeeded"]
    assert (site.repo / "half.txt").read_text().split() == [entry["run_id"] for entry in site.journal()]
    assert "words of" in site.home.run_log(site.card("a")["id"], first["run_id"]).read_text()
    assert "Traceback" not in site.service_log.read_text()


@pytest.mark.skipif(sys.platform != "linux", reason="only there can a signal be sent by way of a thread")
def test_sigterm_stops_the_service_whichever_thread_receives_it(site):
    service = site.serve()
    threads = [thread.id for thread in psutil.Process(service.pid).threads()]

    os.kill(next(thread for thread in threads if thread != service.pid), signal.SIGTERM)

    assert service.wait(60) == 0


def test_a_shutdown_that_signals_the_agent_too_costs_no_attempt(site):
    agent = half_way(site)

    os.kill(agent["pid"], signal.SIGTERM)
    eventually(lambda: not lives(agent["pid"]), every=0.002)

    assert site.stop() == 0
    assert outcomes(site, "a") == ["interrupted"]


def test_an_agent_that_outlives_the_service_and_its_guardian_is_ended_before_the_retry(site):
    first = half_way(site)
    guardian_of(site).kill()
    site.stop(signal.SIGKILL)
    assert lives(first["pid"])

    at_work(site)

    assert not lives(first["pid"])


def test_an_agent_that_dropped_its_environment_is_ended_before_the_retry(site):
    command = ["sh", "-c", f"echo $$ >> {site.scripts}/pids; exec env -i {shutil.which('sleep')} 120"]
    site.apply(quick("a"), agent={"runtime": "command", "command": command})
    site.serve()
    (launched,) = eventually(lambda: site.events(types=["AgentLaunched"]))
    eventually((site.scripts / "pids").exists)

    site.stop(signal.SIGKILL)
    site.serve()
    eventually(lambda: len(site.events(types=["AgentLaunched"])) == 2)

    assert not lives(launched["data"]["pid"])


def test_a_retry_after_a_crash_resumes_the_conversation(site):
    started = json.dumps({"type": "thread.started", "thread_id": "the-thread"})
    answer = json.dumps({"type": "item.completed", "item": {"type": "agent_message", "text": "On it"}})
    program(
        site,
        "codex",
        f"""[ "$1" = exec ] || exit 0
        echo '{started}'; echo '{answer}'
        case "$*" in
          *"resume the-thread"*) echo resumed > a.txt; echo '{{"type": "turn.completed"}}' ;;
          *) sleep 120 ;;
        esac""",
    )
    site.apply(quick("a"), agent={"runtime": "codex_cli"})
    site.serve()
    eventually(lambda: any("On it" in log.read_text() for log in site.home.runs.glob("*/*/log.txt")))

    site.stop(signal.SIGKILL)
    site.serve()

    site.drained()
    assert (site.repo / "a.txt").read_text() == "resumed\n"


def test_a_death_between_the_merge_and_its_record_lands_the_card_once_and_launches_nothing(site):
    victim = site.folder / "victim"
    program(
        site,
        "git",
        f"""{shutil.which("git")} "$@" || exit
        case "$*" in *--ff-only*) kill -KILL "$(cat {victim})"; rm {victim} ;; esac""",
    )
    site.apply(quick("a"))
    service = site.serve(wait=False)
    victim.write_text(str(service.pid))
    assert service.wait(60) == site.stop(signal.SIGKILL) == -signal.SIGKILL
    assert site.card("a")["status"] == "implementation_review"
    assert site.landed() == [site.card("a")["id"]]

    site.serve()

    site.drained()
    assert site.landed() == [site.card("a")["id"]]
    assert len(site.events(types=["RunDispatched"])) == 2


def test_a_death_between_the_commit_and_the_enqueue_loses_no_job(site):
    site.apply(quick("a"))
    engine = client.local_engine(site.home.root)
    engine.workers = Room(1, 1)
    projects.pull(Call(engine, "service"))
    engine.workers = Room()
    dispatched = site.card("a")["run"]["id"]

    site.serve()

    site.drained()
    assert [entry["run_id"] for entry in site.journal()] == [dispatched]


def test_a_run_whose_worker_dies_in_a_living_service_is_recorded_and_retried_once(site):
    site.apply(quick("a"), auto_start_backlog_tasks=False)
    site.serve()
    card_id = site.card("a")["id"]
    # A second engine claims the run and never reports, which is all that the log sees of a dead worker.
    engine = Engine(site.home, Settings())
    with engine.write(pull=False) as transaction:
        dispatched = cards.RunDispatched("run_lost", Stage.IMPLEMENT, 1, "agent", {})
        events = [dispatched, cards.RunClaimed("run_lost", "dead")]
        transaction.record(transaction.board.card(card_id), events, "service")

    site.drained()
    runs.finish(engine, card_id, Ending(cards.RunEnded("run_lost", Outcome.FAILED)))
    engine.close()

    assert outcomes(site, "a") == ["interrupted", "succeeded", "succeeded"]
    assert site.attempts("a", "implement") == [1]


def test_a_machine_that_sleeps_trips_no_limit(site):
    site.hold("a", "implement")
    site.apply(quick("a"))
    at_work(site, HELIX_AGENT_TIMEOUT="5", HELIX_AGENT_SILENCE="5")

    site.service.send_signal(signal.SIGSTOP)
    time.sleep(5.5)
    site.service.send_signal(signal.SIGCONT)
    site.card("a")
    site.release("a")

    site.drained()
    assert outcomes(site, "a") == ["succeeded", "succeeded"]


def test_the_machine_is_kept_awake_only_while_agents_run(site):
    holder = site.folder / "holder"
    program(site, awake.COMMAND[0], f"echo $$ > {holder}.new; mv {holder}.new {holder}; exec cat")
    site.hold("a", "implement")
    site.apply(quick("a"))
    at_work(site)
    eventually(holder.exists)
    assert lives(int(holder.read_text()))

    site.release("a")

    site.drained()
    eventually(lambda: not lives(int(holder.read_text())))


def test_a_second_service_is_refused_and_disturbs_nothing(site):
    agent = half_way(site)
    elsewhere = {
        "HELIX_HOME": str(site.folder / "two"),
        "HELIX_DATABASE_URL": f"sqlite:///{site.home.database}",
    }

    for variables in ({}, elsewhere):
        second = site.run("serve", "--port", 0, **variables)
        assert (second.returncode, second.stderr[:35]) == (1, "error: a service is already running")

    assert lives(agent["pid"])
    assert outcomes(site, "a") == []


def test_what_a_killed_service_left_is_cleared_by_the_next(site):
    site.apply(quick("a"), verify=f"touch {site.scripts}/verifying; sleep 120")
    site.serve()
    eventually((site.scripts / "verifying").exists)
    site.stop(signal.SIGKILL)
    site.call("cards.stop", card="1")
    left = [site.home.scratch / "run_old", site.home.root / "helix.db.rebuild-old"]
    for folder in left:
        folder.mkdir(parents=True)
    left.append(site.home.verify_tree(site.card("a")["id"]))
    assert left[-1].exists()

    site.serve()

    eventually(lambda: not any(folder.exists() for folder in left))
    eventually(lambda: "run" not in site.card("a"))
    assert site.landed() == []
