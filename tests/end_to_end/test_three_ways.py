"""The board's commands say the same over the socket, over `HELIX_URL`, and with no service."""

import re
from contextlib import closing

from tests.harness import Site
from tests.terminal import Terminal

# The project is paused, so that no agent runs where there is a service.
STORY = """
    apply -f ../test.yaml --dry-run
    apply -f ../test.yaml
    apply -f ../test.yaml
    pause
    project list
    project list --json
    project samples -c web
    project fork word-frequency-cli -n words
    project tasks test
    spectask list-agents --json
    spectask create -n c --prompt-file README.md --attach README.md --label bug --depends-on 1
    spectask update 1 -n first --priority high --assignee me --keep-alive --agent codex
    spectask label add 1 ui
    spectask label list
    spectask label remove 1 ui
    spectask attach 2 README.md
    spectask attachments 2 --json
    spectask comment 1 "A note"
    spectask start 1
    spectask start --failed
    spectask board
    spectask stop 1
    spectask move 1 review
    why 2 --json
    spectask move 1 done
    spectask get 1
    spectask get 2 --json
    spectask progress 2
    spectask archive 2
    spectask board --include-archived --json
    spectask archive 2 --undo
    spectask delete 2
    spectask delete 2 -f
    api -X POST /spec-tasks/1/labels -f label=late
    api /spec-tasks?project_id=test
"""
MISTAKES = """
    spectask get 2
    spectask approve 1
    spectask diff 1
    spectask update 1 --depends-on 1
    spectask attach 1 README.md
    spectask attachments 1 --delete att_nope
    spectask board -p tset
    project fork modern-todo
    api /spec-tasks/2
"""
# Ids, times, durations, and whether a service is running.
VARYING = r"""(?mx)
    (?<=[_-])[0-9a-z]{26}\b | \d{4}-\d\d-\d\dT[\d:.]+Z
    | (?<=\|[ ])\d+s$ | (?<=seconds":[ ])[\d.]+ | (?<=running":[ ])\w+
"""


def told(folder, way):
    with closing(Site(folder)) as site:
        terminal = Terminal(site)
        site.project_file("a", {"title": "b", "depends_on": "a"}, auto_start_backlog_tasks=False)
        if way != "none":
            site.serve()
        if way == "url":
            terminal.go_over_http()
        said = {}
        for code, lines in enumerate((STORY, MISTAKES)):
            for line in lines.strip().splitlines():
                done = terminal.run(f"helix {line}")
                assert done.returncode == code, (way, line, done.stderr)
                text = f"{done.stdout}--\n{done.stderr}".replace(str(folder), "")
                said[len(said), line.strip()] = re.sub(VARYING, "…", text)
        return said


def test_one_story_told_three_ways(tmp_path):
    socket, url, none = (told(tmp_path.resolve() / way, way) for way in ("socket", "url", "none"))
    for line, said in socket.items():
        assert url[line] == said, line
        assert none[line] == said, line
