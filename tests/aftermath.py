"""What a service leaves behind: processes, and the record of its runs."""

from contextlib import suppress

import psutil

from tests.harness import eventually


def processes_of(site):
    """The living processes that were started for the site's runs."""
    found = []
    for process in psutil.process_iter(["name"]):
        with suppress(psutil.Error):
            environment = process.environ()
            if "HELIX_RUN_ID" in environment and environment.get("HOME") == site.environment["HOME"]:
                found.append(process)
    return found


def lives(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def outcomes(site, name):
    return [ended["outcome"] for ended in site.history(name, "RunEnded")]


def at_work(site, *arguments, **variables):
    """Starts a service, and gives the journal's entry once the agent of card `a` has begun."""
    before = len(site.events(types=["AgentLaunched"])), len(site.journal("a"))
    site.serve(*arguments, **variables)
    eventually(lambda: len(site.events(types=["AgentLaunched"])) > before[0])
    return eventually(lambda: site.journal("a")[before[1] :])[0]
