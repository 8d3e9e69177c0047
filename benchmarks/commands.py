"""Showing, creating and listing cards, beside backlog.md as npm installs it."""

import json
import os
import shutil
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks import Row
from benchmarks.timing import execute, helix, medians, scratch_site
from tests.harness import Site

BACKLOG = Path(__file__).parents[1] / ".tools/backlog/node_modules/.bin/backlog"
_TEXT = "A sentence about the work, of about the length that people write."
_THEIR_CARD = f"""---
id: TASK-{{0}}
title: Card {{0}}
status: To Do
assignee: []
created_date: '2027-01-01 12:00'
labels: []
dependencies: []
---

## Description

{_TEXT}
"""

CASES = (
    # Cards, whether a service is up, rounds, and the most of the peer's time for one card and for a list.
    (100, True, 9, 1 / 3, 1 / 3),
    (10_000, True, 3, 1 / 30, 1 / 6),
    (1000, False, 5, 1.5, 1.5),
)


def run() -> Iterator[Row]:
    for cards, served, rounds, for_one, for_all in CASES:
        with scratch_site() as ours, scratch_site() as theirs:
            tasks = ({"title": f"Card {number + 1}", "description": _TEXT} for number in range(cards))
            helix(ours, "apply", "-f", ours.project_file(*tasks, auto_start_backlog_tasks=False))
            _fill(theirs, cards)
            if served:
                ours.serve()
            for name, target, our_words, their_words in (
                ("show", for_one, f"get {cards // 2}", f"view {cards // 2} --plain"),
                ("list as JSON", for_all, "board --json", "list --json"),
                ("create", for_one, "create --prompt More", "create More --plain"),
            ):
                contenders = {
                    "ours": partial(helix, ours, "spectask", *our_words.split()),
                    "theirs": partial(execute, theirs, [BACKLOG, "task", *their_words.split()]),
                }
                figure, peer = medians(contenders, rounds).values()
                measure = f"{name}, {cards:,} cards, {'service up' if served else 'no service'}"
                yield Row(measure, figure, "ms", peer, target)


def _fill(site: Site, cards: int) -> None:
    node = shutil.which("node")
    assert node, "backlog.md needs Node"
    os.symlink(node, site.folder / "bin/node")
    execute(site, [BACKLOG, "init", "peer", "--defaults", "--integration-mode", "none"])
    for number in range(1, cards + 1):
        (site.repo / f"backlog/tasks/task-{number} - Card-{number}.md").write_text(_THEIR_CARD.format(number))
    listed = subprocess.check_output([BACKLOG, "task", "list", "--json"], cwd=site.repo, env=site.environment)
    assert len(json.loads(listed)["tasks"]) == cards
