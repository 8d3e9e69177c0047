import math

import pytest

from orchestrator.autopilot.metric import Metric, own_files, read_value
from orchestrator.autopilot.series import NOISE_MARGIN, Measured, confidence
from tests.harness import result

SCRIPT = 'echo "METRIC size=$(cat size.txt)"; echo "METRIC other=1"\n'


def tries(site, *changes):
    """The agent makes these changes, one in each iteration."""
    for number, change in enumerate(changes, 1):
        (site.scripts / f"try{number}").write_text(f"{change}\n{result(commit_message=f'Idea {number}')}")
    site.script("any", "experiment", 'echo >> "$SCRIPTS/n"; . "$SCRIPTS/try$(($(wc -l < "$SCRIPTS/n")))"')


def trailers(output):
    pairs = (line.split(": ") for line in output.splitlines() if line.startswith("EXPERIMENT_"))
    return {key.removeprefix("EXPERIMENT_"): value for key, value in pairs}


def test_only_an_honest_gain_that_passes_the_gate_is_kept_and_landed(site):
    site.commit({"size.txt": "100\n", "autoresearch.sh": SCRIPT})
    site.apply("Shrink", verify="test ! -e broken", auto_start_backlog_tasks=False)
    site.serve()
    tries(
        site,
        "echo 80 > size.txt",
        "echo 90 > size.txt; touch worse",
        "echo 'echo METRIC size=1' > autoresearch.sh",
        "echo 10 > size.txt; touch broken",
        "echo junk > size.txt",
        'ls > "$SCRIPTS/seen"; echo $(($(cat size.txt) - 5)) > size.txt',
    )
    before = site.git("rev-parse", "main")
    assert trailers(site.helix("experiment", "1", "--iterations", "2"))["STATUS"] == "ITERATION_COMPLETE"
    shown = site.helix("experiment", "--iterations", "3", "1")
    assert trailers(shown) == {
        "STATUS": "NO_IMPROVEMENT",
        "ITERATIONS": "5",
        "KEPT": "1",
        "BEST": "80",
        "CONFIDENCE": "inf",
    }
    for reason in ("no better than 80", "part of the metric", "verify ", "printed no number for size"):
        assert reason in shown
    assert "cannot change how it is measured" in site.run("experiment", "1", "--higher").stderr
    assert trailers(site.helix("experiment"))["BEST"] == "75"
    assert (site.scripts / "seen").read_text().split() == ["README.md", "autoresearch.sh", "size.txt"]
    assert "Idea 2 (no better than 80" in site.prompts("experiment: Shrink", "experiment")[-1]
    ref = site.call("experiments.series", card="2")["trials"][1]["ref"]
    assert site.git("show", f"{ref}:size.txt") == "90"
    assert (site.git("rev-parse", "main"), site.git("status", "--porcelain", "--ignored")) == (before, "")

    assert trailers(site.helix("experiment", "--close"))["STATUS"] == "CLOSED"
    assert site.git("diff", "--name-only", before, "main") == "size.txt"
    assert (site.git("rev-parse", "main^"), (site.repo / "size.txt").read_text()) == (before, "75\n")
    assert "size went from 100 to 75" in site.git("log", "-1")
    assert site.card("Shrink")["status"] == "done"


def test_a_gain_that_the_base_made_is_not_the_agents_and_nothing_lands(site):
    site.commit({"score.txt": "1\n"})
    site.apply()
    site.serve()
    tries(site, "true", "touch idle")
    site.helix("experiment", "Score more", "--metric", "cat score.txt", "--higher")
    site.commit({"score.txt": "2\n"})
    found = trailers(site.helix("experiment", "score", "more"))
    assert (found["ITERATIONS"], found["KEPT"], found["BEST"]) == ("2", "0", "2")
    assert trailers(site.helix("experiment", "--close", "Score more"))["STATUS"] == "CLOSED"
    assert (site.landed(), site.cards()) == ([], {})


def test_a_landing_repair_does_not_bring_along_what_was_never_measured(site):
    site.commit({"size.txt": "100\n", "autoresearch.sh": SCRIPT})
    site.apply()
    site.serve()
    tries(site, "echo 80 > size.txt", *["touch unmeasured; exit 1"] * 4)
    site.script("any", "implement", "echo 79 > size.txt")
    assert site.run("experiment", "Shrink", "--iterations", "2").returncode == 1
    site.commit({"size.txt": "99\n"})
    site.helix("experiment", "--close")
    assert site.git("show", "--name-only", "--format=", "main") == "size.txt"


def test_no_agent_is_paid_without_a_metric_that_works(site):
    site.apply()
    site.serve()
    missing = site.run("experiment", "Faster")
    failing = site.run("experiment", "Faster", "--metric", "echo no such tool; exit 3")
    assert (missing.returncode, failing.returncode) == (1, 1)
    assert "--metric" in missing.stderr
    assert "no such tool" in failing.stderr
    assert (site.journal(), site.cards()) == ([], {})


@pytest.mark.parametrize(
    ("output", "read"),
    [
        ("warming up 3\nMETRIC ms=1.5e2\nMETRIC kb=9\n", ("ms", 150)),
        ("ran 12 cases\np99: 1,234.5ms (python3)\n", ("", 1234.5)),
        ("\x1b[32m-0.25\x1b[0m.\n", ("", -0.25)),
        ("took 3 tries\nreal 1m30s\n", None),
        ("1,5\n", None),
        ("7\nMETRIC loss=nan\n", None),
    ],
)
def test_a_value_is_read_rightly_or_not_at_all(output, read):
    assert read_value(output) == read


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("wc -c < app.py", set()),
        ("N=3 python3 -u ./timer.py app.py | tail -1", {"timer.py"}),
        ("uv run python -m timer", {"timer.py"}),
        ("make -s size", {"Makefile", "bench/load.py"}),
    ],
)
def test_the_metrics_scripts_are_protected_and_not_what_it_measures(command, files):
    repository = {
        "app.py": "",
        "timer.py": "",
        "Makefile": "size: app.py\n\t./bench/load.py",
        "bench/load.py": "",
    }
    assert own_files(command, repository.get) == files


def test_a_gain_must_stand_out_from_the_noise_but_not_from_one_cold_start():
    def margin(old, new):
        return confidence(Metric("", False, ()), Measured("", "", old), Measured("", "", new))

    assert 0 < margin((100, 104, 96, 102, 98), (97, 101, 93, 99, 95)) < NOISE_MARGIN
    assert margin((300, 101, 99, 100, 100.5), (90, 91, 89, 90, 90)) > NOISE_MARGIN
    assert margin((5, 5, 5), (4, 4, 4)) == math.inf
