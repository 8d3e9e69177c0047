"""`helix run` on a site, with an agent that can answer every stage."""

import json
import subprocess
import sys
from contextlib import contextmanager

from tests.harness import AGENT, eventually, result

USAGE = {"input_tokens": 100, "output_tokens": 10}
_STREAMS = {
    "codex": [{"type": "thread.started", "thread_id": "t"}, {"type": "turn.completed"}],
    "claude": [{"type": "result", "subtype": "success", "is_error": False, "result": "Done"}],
}


def answers(site, action):
    site.script("any", "check", result(next_action=action, reason="Because", usage=USAGE))


def well_behaved(site):
    """Builds succeed, reviews are clean, and the check says STOP."""
    for script in site.scripts.iterdir():
        script.unlink()
    answers(site, "STOP")
    site.script("any", "implement", f"succeed; {result(usage=USAGE)}")
    site.script("any", "review", result(findings=[], usage=USAGE))
    site.script("any", "polish", result(usage=USAGE))
    for stage, folder in (("design", "02-design"), ("align", "06-iterate/alignment-reviews")):
        write = f"mkdir -p docs/helix/{folder}; echo $HELIX_RUN_ID > docs/helix/{folder}/$HELIX_RUN_ID.md"
        site.script("any", stage, f"{write}; {result(usage=USAGE)}")


def install_fakes(site, *vendors):
    """Programs of the vendors' names, which run the scripted agent and note how they were called."""
    for name in ("bwrap", "socat", "sandbox-exec"):
        _program(site, name, "exit 0")
    for vendor in vendors:
        stream = "; ".join(f"echo '{json.dumps(record)}'" for record in _STREAMS[vendor])
        note = f'echo "{vendor} $HELIX_STAGE $HELIX_MODEL" >> {site.scripts}/calls'
        agent = f"{sys.executable} -I -S {AGENT} {site.scripts} >&2 || exit"
        _program(site, vendor, f'[ "$1" = sandbox ] && exit; {note}; {agent}; {stream}')


def _program(site, name, shell):
    (site.folder / "bin" / name).write_text(f"#!/bin/sh\n{shell}\n")
    (site.folder / "bin" / name).chmod(0o755)


def tracker(site, *titles, name="test", **spec):
    """A project that starts nothing by itself, with these cards triaged. Gives their ids."""
    spec = {"auto_start_backlog_tasks": False, "approvals": {}, "limits": {"implementation": 1}} | spec
    site.apply(name=name, **spec)
    return [triage(site, title, project=name) for title in titles]


def triage(site, title, project="test", **issue):
    return site.call("triaging.triage", issue={"title": title, **issue}, project=project)["id"]


def stages(site):
    """Each agent that was started: its stage, and for a build its card."""
    return [
        entry["card_name"] if entry["stage"] == "implement" else entry["stage"] for entry in site.journal()
    ]


@contextmanager
def flying(site, *arguments, until=None, cwd=None, **variables):
    """A `helix run` in the background. With `until`, it comes once that card's agent has started."""
    before = len(site.journal(until))
    streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    with site.start("run", *arguments, cwd=cwd, variables=variables, **streams) as process:
        try:
            if until:
                eventually(lambda: len(site.journal(until)) > before or process.poll() is not None)
                assert process.poll() is None, process.stderr.read()
            yield process
        finally:
            process.kill()


def finished(process, code=0):
    """What it printed, once it has ended."""
    printed = process.stderr.read()
    assert process.wait(120) == code, printed
    return printed
