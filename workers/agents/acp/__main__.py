"""`python -m workers.agents.acp PLAN AGENT...`: one turn of one agent, with the prompt on stdin.

It writes JSON Lines, so that the service supervises it as it does any other agent's CLI.
"""

import asyncio
import logging
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress
from functools import partial
from os import environ
from pathlib import Path

from workers.agents.acp.plan import Plan, emit, read_plan
from workers.processes.confining import sandboxed
from workers.processes.gateway import Gateway
from workers.processes.sandbox import CannotConfine

_POLL_SECONDS = 0.05
_FAREWELL_SECONDS = 1.0
"""For an agent to save its conversation, and for the last words of one that has died."""


async def _run(plan: Plan, argv: list[str], prompt: str) -> int:
    with ExitStack() as stack:
        prefix, environment, gateway = list[str](), dict(environ), None
        if plan.sandbox:
            prefix, environment = stack.enter_context(sandboxed(plan.sandbox, environ))
            if not plan.sandbox.network:
                gateway = Gateway(plan.named, environ, partial(_tell, plan))
                prefix += gateway.entry
        pipe = None if plan.attended else subprocess.PIPE
        agent = subprocess.Popen(
            [*prefix, *argv],
            env=environment,
            stdin=pipe,
            stdout=pipe,
            pass_fds=[gateway.descriptor] if gateway else [],
        )
        stack.callback(agent.terminate)
        if gateway:
            stack.callback(asyncio.create_task(gateway.serve()).cancel)
        if plan.attended:
            await _exit_of(agent)
            return _exit_code(agent)
        # The library takes a while to import, and the agent starts meanwhile.
        from workers.agents.acp.client import Turn

        exited = asyncio.create_task(_exit_of(agent))
        turn = asyncio.create_task(Turn(plan, prompt).take(agent))
        # What the agent leaves behind may hold its pipes open.
        await asyncio.wait([turn, exited], return_when=asyncio.FIRST_COMPLETED)
        await asyncio.wait([turn, exited], timeout=_FAREWELL_SECONDS)
        if turn.done() and turn.result():
            return 0
        return _exit_code(agent)


def _tell(plan: Plan, text: str, refused: bool) -> None:
    if not plan.attended:
        emit("notice", text=text, refused=refused)


def _exit_code(agent: "subprocess.Popen[bytes]") -> int:
    code = agent.poll()
    return 1 if code is None else code if code >= 0 else 128 - code


async def _exit_of(agent: "subprocess.Popen[bytes]") -> None:
    while agent.poll() is None:
        await asyncio.sleep(_POLL_SECONDS)


def main(path: str, *argv: str) -> int:
    # The library logs a traceback for every update that is newer than it is.
    logging.disable()
    plan, prompt = read_plan(Path(path)), ""
    if plan.attended:
        # The keys are the agent's. Bubblewrap inherits this, and would otherwise die of them.
        for number in (signal.SIGINT, signal.SIGQUIT):
            signal.signal(number, signal.SIG_IGN)
    else:
        prompt = sys.stdin.buffer.read().decode(errors="replace")
    try:
        return asyncio.run(_run(plan, list(argv), prompt))
    except CannotConfine as error:
        if plan.attended:
            print(f"error: {error.message}\nhint: {error.hint}", file=sys.stderr)
        else:
            emit("unconfined", text=error.message, remedy=error.hint or "")
    except OSError as error:
        print(error, file=sys.stderr)
    return 1


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        sys.exit(main(*sys.argv[1:]))
