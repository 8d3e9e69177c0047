"""A card that runs, and a shell in it, with no service: the test holds the run and serves its spool."""

import subprocess
from contextlib import ExitStack, closing
from functools import partial

from orchestrator.domain.room import Room
from orchestrator.incard.install import board_variables, install
from orchestrator.incard.spool import serving
from orchestrator.incard.wire import Request
from orchestrator.operations import cards, runs
from orchestrator.operations.engine import Engine
from orchestrator.operations.in_card import Caller, answer
from orchestrator.operations.registry import Call
from orchestrator.settings import Settings


class InCard(ExitStack):
    def __init__(self, site, name, project="test"):
        super().__init__()
        self.site, self.id = site, site.card(name, project)["id"]
        self.engine = engine = self.enter_context(closing(Engine(site.home, Settings(), durable=False)))
        engine.trouble, engine.workers = lambda: None, Room(1, 0)
        cards.start(Call(engine, "user:tester"), self.id)
        engine.workers = Room()
        self.caller = Caller(self.id, self.state().run.id)
        runs.claim(engine, self.id, self.caller.session, "worker")
        self.spool = site.folder / "spool"
        install(site.home)
        self.enter_context(serving(self.spool, partial(answer, engine, self.caller)))
        self.environment = site.environment | board_variables(
            site.home, self.spool, self.id, site.environment
        )

    def state(self, card_id=None):
        with self.engine.read() as board:
            return board.card(card_id or self.id)

    def sh(self, script, **variables):
        """The exit code, stdout and stderr."""
        done = subprocess.run(
            ["sh", "-c", script],
            cwd=self.site.repo,
            env=self.environment | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=60,
        )
        return done.returncode, done.stdout, done.stderr

    def ask(self, *argv, caller=None, **fields):
        """With no process to start."""
        return answer(self.engine, caller or self.caller, Request(list(argv), **fields))

    def says(self, *argv, **fields):
        reply = self.ask(*argv, **fields)
        assert reply.ok, reply.error
        return reply.output

    def refusal(self, *argv, **fields):
        reply = self.ask(*argv, **fields)
        assert (reply.ok, reply.code) == (False, 1), reply
        return reply.error
