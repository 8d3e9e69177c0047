"""Commands that meet each other, or a service on its way up or down."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from tests.aftermath import at_work
from tests.harness import eventually, quick

# A process of its own, since the client changes its working directory to connect.
CREATE_CARDS = """
import itertools, os, sys
from orchestrator.cli import client
for number in itertools.count():
    if os.path.exists(sys.argv[1]):
        break
    card = client.call("cards.create", project="test", draft={"title": f"{os.getpid()}-{number}"})
    os.write(1, f"{card['id']}\\n".encode())
"""


def together(site, *commands):
    with ThreadPoolExecutor(len(commands)) as pool:
        return list(pool.map(lambda command: site.run(*command), commands))


def test_of_two_verdicts_that_arrive_together_one_counts_and_the_other_is_told(site):
    site.apply("a", approvals={})
    site.serve()
    site.until("a", "spec_review")
    site.call("projects.set_paused", paused=True)

    approve = ("spectask", "approve", "1")
    results = together(site, approve, (*approve, "--reject", "--comments", "No"))

    winner, loser = sorted(results, key=lambda result: result.returncode)
    assert (winner.returncode, loser.returncode) == (0, 1)
    assert "there is no spec to" in loser.stderr
    assert len(site.events(types=["SpecApproved", "SpecRejected"])) == 1


def test_first_commands_that_arrive_together_make_one_home(site):
    path = site.project_file("a")

    results = together(site, *[("apply", "-f", path)] * 3)

    assert [result.returncode for result in results] == [0] * 3, [result.stderr for result in results]
    assert [event["type"] for event in site.events()] == ["ProjectConfigured", "CardCreated"]


def test_looking_at_the_board_during_a_run_changes_nothing(site):
    site.hold("a", "implement")
    site.apply(quick("a"))
    at_work(site)
    before = site.events(), site.cards()

    for _ in range(20):
        site.call("reading.board", project="test")
        site.call("reading.progress", card="1")

    assert (site.events(), site.cards()) == before


def test_every_command_is_answered_once_while_services_start_and_stop(site):
    site.apply(auto_start_backlog_tasks=False)
    enough, answers = site.folder / "enough", site.folder / "answers"
    with answers.open("a") as file:
        command = [sys.executable, "-c", CREATE_CARDS, enough]
        users = [
            subprocess.Popen(command, cwd=site.repo, env=site.environment, stdout=file) for _ in range(2)
        ]

    def more_are_answered():
        before = answers.stat().st_size
        eventually(lambda: answers.stat().st_size > before or any(user.poll() for user in users))

    try:
        for _ in range(2):
            more_are_answered()
            site.serve()
            more_are_answered()
            assert site.stop() == 0
        more_are_answered()
    finally:
        enough.touch()
        codes = [user.wait(90) for user in users]

    assert codes == [0, 0]
    assert sorted(answers.read_text().split()) == sorted(card["id"] for card in site.cards().values())
