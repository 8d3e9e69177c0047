"""The folders of a card's run, and a short way to run an agent in them."""

import subprocess
import sys
import time
import uuid
from pathlib import Path

from events.config import AgentConfig, Runtime
from workers.agents.interface import Launch
from workers.agents.launch import run_agent
from workers.processes.supervision import StopSignal


class Runs:
    """Each launch has a run folder and a spool of its own; `last` is the latest."""

    def __init__(self, root: Path, agent: AgentConfig, environment: dict[str, str]):
        self.root, self.agent, self.environment = root, agent, environment
        self.home = root / "helix home"
        self.worktree, self.specs, self.state = self.home / "tree", self.home / "specs", self.home / "state"
        for folder in (self.worktree, self.specs, self.state):
            folder.mkdir(parents=True)
        self.stop = StopSignal()
        self.pids = []

    def launch(self, **changes) -> Launch:
        run_id = f"run_{uuid.uuid4().hex}"
        run_dir, spool = self.home / "runs" / run_id, self.home / "spool" / run_id
        run_dir.mkdir(parents=True)
        spool.mkdir(parents=True)
        usual = {
            "agent": self.agent,
            "stage": "implement",
            "card_id": "spt_1",
            "card_name": 'Say "héllo" 👋',
            "run_id": run_id,
            "attempt": 2,
            "prompt": "Do the work.",
            "conversation": None,
            "worktree": self.worktree,
            "spec_dir": self.specs,
            "spool_dir": spool,
            "run_dir": run_dir,
            "private": (self.state,),
            "environment": self.environment | {"HELIX_RUN_ID": run_id},
            "timeout_seconds": 120,
            "silence_seconds": 60,
        }
        self.last = Launch(**usual | changes)
        return self.last

    def run(self, on_started=None, **changes):
        return run_agent(self.launch(**changes), self.stop, on_started or self.pids.append)

    def wait_for(self, name):
        """Until the agent has made this file in the worktree."""
        deadline = time.monotonic() + 60
        while not (self.worktree / name).exists():
            assert time.monotonic() < deadline, f"the agent never made {name}"
            time.sleep(0.01)

    def link_worktree(self) -> Path:
        """Makes the worktree a linked one, as a card's is, and returns its repository."""
        repository = self.root / "repository"
        repository.mkdir()
        self.git(repository, "init", "-b", "main")
        self.git(
            repository,
            "-c",
            "user.name=T",
            "-c",
            "user.email=t@example.com",
            "commit",
            "--allow-empty",
            "-m",
            "Begin",
        )
        self.git(repository, "worktree", "add", "-b", "card", str(self.worktree))
        return repository

    def git(self, folder, *arguments) -> str:
        return subprocess.run(
            ["git", *arguments], cwd=folder, env=self.environment, check=True, capture_output=True, text=True
        ).stdout

    @property
    def log(self) -> str:
        return (self.last.run_dir / "log.txt").read_text()


def shell_agent(script: str) -> AgentConfig:
    return AgentConfig("script", Runtime.COMMAND, ("/bin/sh", "-c", script))


def python_agent(source: str) -> AgentConfig:
    return AgentConfig("script", Runtime.COMMAND, (sys.executable, "-c", source))
