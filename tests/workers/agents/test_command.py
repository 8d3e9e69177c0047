import json
import os
import time

import pytest

from events.config import AgentConfig, Runtime
from events.values import Outage, Outcome, Usage
from orchestrator.autopilot.results import ProposedCard
from tests.workers.agents.runs import Runs, python_agent, shell_agent
from workers.agents.launch import check_agent, run_agent
from workers.processes.shell import background_shell
from workers.processes.tree import end_marked


@pytest.fixture
def runs(tmp_path):
    runs = Runs(tmp_path, shell_agent("true"), {"PATH": os.defpath})
    yield runs
    assert end_marked("HELIX_RUN_ID", runs.last.run_id) == 0


def writing(result, then="true"):
    return shell_agent(f"""echo '{json.dumps(result)}' > "$HELIX_RESULT_FILE"; {then}""")


def test_the_agent_gets_its_variables_and_the_whole_of_a_large_prompt(runs):
    source = "import json, os, sys; json.dump([sys.stdin.read(), dict(os.environ)], open('seen', 'w'))"
    prompt = "é" * 300_000
    assert runs.run(agent=python_agent(source), prompt=prompt).outcome is Outcome.SUCCEEDED
    seen, variables = json.loads((runs.worktree / "seen").read_text())
    assert seen == prompt == (runs.last.run_dir / "prompt.md").read_text()
    expected = {
        "HELIX_STAGE": "implement",
        "HELIX_CARD_ID": "spt_1",
        "HELIX_CARD_NAME": runs.last.card_name,
        "HELIX_RUN_ID": runs.last.run_id,
        "HELIX_ATTEMPT": "2",
        "HELIX_SPEC_DIR": str(runs.specs),
        "HELIX_RESULT_FILE": str(runs.last.spool_dir / "result.json"),
    }
    assert expected.items() <= variables.items()


def test_the_result_file_reaches_the_report(runs):
    usage = {"input_tokens": 7, "output_tokens": 3, "cost_usd": 1}
    result = {"commit_message": "Add it", "usage": usage, "cards": [{"title": "Next"}], "other": 1}
    report = runs.run(agent=writing(result, "echo Finished"))
    assert (report.outcome, report.detail, report.commit_message) == (Outcome.SUCCEEDED, "Finished", "Add it")
    assert (report.usage, report.cards) == (Usage(7, 0, 3, 1.0), (ProposedCard("Next"),))


def test_a_failure_has_its_cause_and_its_cost(runs):
    report = runs.run(agent=writing({"usage": {"input_tokens": 7}}, "echo broken >&2; exit 3"))
    assert (report.outcome, report.detail) == (Outcome.FAILED, "The agent exited with 3: broken")
    assert report.usage == Usage(7)


@pytest.mark.parametrize(("result", "seconds"), [({}, 60), ({"retry_after_seconds": 900}, 900)])
def test_exit_75_is_a_rate_limit(runs, result, seconds):
    before = time.time()
    report = runs.run(agent=writing(result, "exit 75"))
    assert (report.outcome, report.outage) == (Outcome.INTERRUPTED, Outage.RATE_LIMIT)
    assert before <= report.resets_at / 1000 - seconds <= time.time() + 0.001


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ('echo nonsense > "$F"', "malformed"),
        ('echo [] > "$F"', "Expected `object`"),
        ("""echo '{"usage": {"cost_usd": -1}}' > "$F" """, "cost_usd"),
        ("""printf '{"commit_message": "\\377"}' > "$F" """, "UTF-8"),
        ('head -c 2000000 /dev/zero > "$F"', "larger than 1 MiB"),
        ('mkfifo "$F"', "plain file"),
        ('mkdir "$F"', "plain file"),
        ('echo {} > real; ln -s "$PWD/real" "$F"', "plain file"),
        ('echo {} > result.json; rmdir "${F%/*}"; ln -s "$PWD" "${F%/*}"', "plain file"),
    ],
)
def test_an_invalid_result_file_fails_the_run(runs, script, cause):
    report = runs.run(agent=shell_agent(f"F=$HELIX_RESULT_FILE; {script}"))
    assert report.outcome is Outcome.FAILED
    assert cause in report.detail


@pytest.mark.parametrize("command", [("no-such-program",), (os.devnull,), ()])
def test_a_missing_program_is_an_outage(runs, command):
    agent = AgentConfig("mine", Runtime.COMMAND, command)
    assert runs.run(agent=agent).outage is Outage.MISSING_CLI
    assert runs.pids == []
    [finding] = check_agent(agent, runs.environment)
    assert not finding.ok and finding.remedy


def test_a_silent_agent_is_ended_and_its_work_is_kept(runs):
    agent = shell_agent("touch half; sleep 300")
    report = runs.run(lambda _: runs.wait_for("half"), agent=agent, silence_seconds=0.2)
    assert (report.outcome, report.detail) == (Outcome.FAILED, "The agent was silent for 0.2 s")
    assert (runs.worktree / "half").exists()


def test_a_talkative_agent_meets_the_total_limit(runs):
    report = runs.run(agent=shell_agent("while :; do echo busy; sleep 0.02; done"), timeout_seconds=0.2)
    assert report.outcome is Outcome.FAILED
    assert "took longer than 0.2 s" in report.detail


def test_the_log_is_appended_to_while_the_agent_runs_until_it_is_stopped(runs):
    launch = runs.launch(agent=writing({"usage": {"output_tokens": 5}}, "printf working; sleep 300"))
    (launch.run_dir / "log.txt").write_text("installed\n")

    def stop_once_it_has_spoken(_):
        while runs.log != "installed\nworking":
            time.sleep(0.01)
        runs.stop.set()

    report = run_agent(launch, runs.stop, stop_once_it_has_spoken)
    assert (report.outcome, report.usage) == (Outcome.STOPPED, Usage(output_tokens=5))
    assert (launch.run_dir / "stream.jsonl").read_text() == "working"


def test_a_run_that_is_already_stopped_starts_nothing(runs):
    runs.stop.set()
    assert runs.run().outcome is Outcome.STOPPED
    assert runs.pids == []


def test_an_error_in_on_started_ends_the_agent(runs):
    def refuse(_):
        raise LookupError("the run is no longer current")

    with pytest.raises(LookupError):
        runs.run(refuse, agent=shell_agent("sleep 300 & sleep 300"))


def test_the_start_up_scripts_server_survives_the_agents_exit(runs):
    launch = runs.launch()
    place = {"cwd": runs.worktree, "environment": launch.environment, "log": launch.run_dir / "log.txt"}
    with background_shell("sleep 300 &", **place, wait_seconds=60, stop=runs.stop):
        run_agent(launch, runs.stop, runs.pids.append)
        assert end_marked("HELIX_RUN_ID", launch.run_id) == 1
