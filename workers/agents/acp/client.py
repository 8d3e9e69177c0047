"""Our side of the protocol. It runs outside the sandbox, so it offers the agent no files and no terminal."""

import asyncio
import os
import subprocess
from contextlib import closing, suppress
from importlib.metadata import version
from typing import Any, cast

import acp
from acp import schema
from acp.connection import StreamDirection, StreamEvent
from pydantic import ValidationError

from workers.agents.acp.plan import Plan, emit

_AUTH_REQUIRED = acp.RequestError.auth_required().code
_REPLAY_SECONDS = 0.3
_Options = list[schema.SessionConfigOptionSelect | schema.SessionConfigOptionBoolean] | None


class _Permissions:
    """All that the agent may ask of us. The library carries out nothing that has no method here."""

    async def request_permission(
        self, options: list[schema.PermissionOption], **_: Any
    ) -> schema.RequestPermissionResponse:
        """The sandbox is the limit. An "always" may be saved for the user's own sessions, so it is last."""
        allowed = [o for kind in ("allow_once", "allow_always") for o in options if o.kind == kind]
        if not allowed:
            return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))
        chosen = schema.AllowedOutcome(outcome="selected", option_id=allowed[0].option_id)
        return schema.RequestPermissionResponse(outcome=chosen)

    async def create_terminal(self, **_: Any) -> None:
        """The library's own answer would be an empty success."""
        raise acp.RequestError.method_not_found("terminal/create")


class Turn:
    def __init__(self, plan: Plan, prompt: str) -> None:
        self._plan, self._prompt = plan, prompt
        self._step = "initialize"
        self._heard = 0

    async def take(self, process: "subprocess.Popen[bytes]") -> bool:
        """False if the agent went away before it had answered."""
        loop, reader = asyncio.get_running_loop(), asyncio.StreamReader()
        await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), process.stdout)
        pipe, protocol = await loop.connect_write_pipe(
            lambda: asyncio.StreamReaderProtocol(asyncio.StreamReader()), process.stdin
        )
        with closing(asyncio.StreamWriter(pipe, protocol, None, loop)) as writer:
            client = cast(acp.Client, _Permissions())
            agent = acp.connect_to_agent(client, writer, reader, observers=[self._observe])
            try:
                await self._converse(agent)
            except acp.RequestError as error:
                emit("error", step=self._step, error=error.to_error_obj())
            except ValidationError as error:
                problem = error.errors()[0]
                cause = f"its answer breaks the protocol at {problem['loc']}: {problem['msg']}"
                emit("error", step=self._step, error={"message": cause})
            except ConnectionError:
                return False
        return True

    async def _converse(self, agent: acp.Agent) -> None:
        us = schema.Implementation(name="helix", version=version("helix-orchestrator"))
        hello = await agent.initialize(protocol_version=acp.PROTOCOL_VERSION, client_info=us)
        if hello.protocol_version != acp.PROTOCOL_VERSION:
            raise acp.RequestError(
                0, f"it speaks protocol {hello.protocol_version}, not {acp.PROTOCOL_VERSION}"
            )
        emit("initialized", version=hello.agent_info.version if hello.agent_info else "")
        self._step = "session"
        session, options = await self._open(agent, hello.agent_capabilities or schema.AgentCapabilities())
        self._step = "model"
        await self._tune(agent, session, options)
        if self._prompt:
            self._step = "prompt"
            text = schema.TextContentBlock(type="text", text=self._prompt + self._plan.appendix)
            await agent.prompt(session_id=session, prompt=[text])
            await asyncio.sleep(self._plan.linger_seconds)

    async def _open(self, agent: acp.Agent, can: schema.AgentCapabilities) -> tuple[str, _Options]:
        more = can.session_capabilities or schema.SessionCapabilities()
        place: dict[str, Any] = {"cwd": os.getcwd(), "mcp_servers": []}
        if more.additional_directories:
            place["additional_directories"] = list(self._plan.folders)
        resumable = bool(more.resume or can.load_session)
        if resumable and (earlier := self._plan.resume):
            # Qwen offers both, and has only the first.
            reopen = agent.load_session if can.load_session else agent.resume_session
            try:
                old = await reopen(session_id=earlier, **place)
            except acp.RequestError as error:
                if error.code == _AUTH_REQUIRED:
                    raise
                emit("notice", text=f"Conversation {earlier} cannot be resumed, so a new one starts")
            else:
                await self._let_replay_pass()
                emit("session", id=earlier, resumable=True)
                return earlier, old.config_options if old else None
        new = await agent.new_session(**place)
        emit("session", id=new.session_id, resumable=resumable)
        return new.session_id, new.config_options

    async def _let_replay_pass(self) -> None:
        """Some agents answer first, and then retell the conversation."""
        heard = -1
        while heard != self._heard:
            heard = self._heard
            await asyncio.sleep(_REPLAY_SECONDS)

    async def _tune(self, agent: acp.Agent, session: str, options: _Options) -> None:
        model, effort = self._plan.model, self._plan.effort
        if model and (option := _option(options, "model")):
            chosen = await agent.set_config_option(config_id=option.id, session_id=session, value=model)
            options = chosen.config_options if chosen else options
        elif model:
            emit("notice", text=f"The agent offers no choice of model, so {model} is only in HELIX_MODEL")
        # Each model has levels of its own, and an effort is only a wish.
        if (option := _option(options, "thought_level")) and effort in _values(option):
            with suppress(acp.RequestError):
                await agent.set_config_option(config_id=option.id, session_id=session, value=effort)

    def _observe(self, event: StreamEvent) -> None:
        """The messages go out raw: agents put their usage in fields that the library's types drop."""
        if event.direction is StreamDirection.INCOMING:
            self._heard += 1
            if self._step == "prompt":
                emit("message", message=event.message)


def _option(options: _Options, category: str) -> schema.SessionConfigOptionSelect | None:
    choices = (option for option in options or () if isinstance(option, schema.SessionConfigOptionSelect))
    return next((option for option in choices if option.category == category), None)


def _values(option: schema.SessionConfigOptionSelect) -> list[str]:
    return [choice.value for entry in option.options for choice in getattr(entry, "options", [entry])]
