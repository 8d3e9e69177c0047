"""What the client process writes."""

import re
from collections.abc import Callable

from events.values import Outage, Outcome
from workers.agents import rendering
from workers.agents.acp.profiles import Profile
from workers.agents.acp.spending import Spending, amount
from workers.agents.adapter import Story, failure, outage
from workers.agents.interface import Report
from workers.agents.prose import classify
from workers.agents.records import Record, parse

UNCONFINED_REMEDY = "To run it unconfined instead, able to do all that you can, set `agent.sandbox: off`."

_LAST_WORDS_CHARACTERS = 1 << 20
_STATUS_OF_CODE = {-32000: 401, -32003: 429, -32004: 503}
_STATUS = re.compile(r'(?:^|: |"code": ?)([45]\d\d)\b')
# Goose ends its turn normally after a provider's error.
_ERROR_IN_WORDS = "Ran into this error:"
_UNFINISHED = {
    "max_tokens": "reached its limit of tokens",
    "max_turn_requests": "reached its limit of requests",
    "refusal": "refused the work",
}


class AcpStream:
    """`status` gives the HTTP status of a session's last error, where the agent has saved one."""

    def __init__(self, name: str, profile: Profile, spending: Spending, status: Callable[[str], int]) -> None:
        self.story = Story()
        self.version: str | None = None
        self.session = ""
        self.resumable = False
        self.on_context: Callable[[int, int], None] = lambda tokens, window: None
        self._name, self._profile, self._spending, self._status = name, profile, spending, status
        self._words = ""
        self._speaking = False
        self._unreached = ""
        self._tools: dict[str, tuple[str, bool]] = {}
        """Those under way: what each does, and whether that has been shown."""

    def take(self, record: Record | str) -> str:
        match record:
            case {
                "type": "message",
                "message": {"method": "session/update", "params": {"update": dict(new)}},
            }:
                return self._update(new)
            case {"type": "message", "message": {"params": {"toolCall": dict(call)}}}:
                return self._update(call | {"sessionUpdate": "tool_call_update", "status": "in_progress"})
            case {"type": "message", "message": {"result": dict(result)}} if "stopReason" in result:
                self._spending.take_result(result)
                return self._finish(self._stopped(str(result["stopReason"])))
            case {"type": "initialized", "version": str(version)}:
                self.version = version
                self.story.advance()
            case {"type": "session", "id": str(session), "resumable": bool(resumable)}:
                self.session, self.resumable = session, resumable
                self.story.advance()
            case {"type": "error", "step": str(step), "error": dict(error)}:
                return self._finish(self._failed(step, error))
            case {"type": "unconfined", "text": str(text), "remedy": str(remedy)}:
                cause = f"{self._name} cannot be confined: {text}"
                return self._finish(
                    outage(Outage.SANDBOX, cause, f"{remedy.rstrip('.')}. {UNCONFINED_REMEDY}")
                )
            case {"type": "notice", "text": str(text), "refused": True} if not self._tools:
                self._unreached = self.story.retry_notice = text
                return self._line(rendering.notice(text))
            case {"type": "notice", "text": str(text)}:
                return self._line(rendering.notice(text))
            case str():
                return self._line(rendering.output(record))
        return ""

    def _update(self, update: Record) -> str:
        self._spending.take_update(update)
        match update:
            case {"sessionUpdate": "agent_message_chunk", "content": {"text": str(text)}} if text:
                self._words = (self._words + text)[-_LAST_WORDS_CHARACTERS:]
                self._speaking, shown = not text.endswith("\n"), text
            case {"sessionUpdate": "tool_call" | "tool_call_update", "toolCallId": str(call)}:
                self._words, shown = "", self._line(self._tool(call, update))
            case {"sessionUpdate": "agent_thought_chunk" | "plan"}:
                shown = ""
            case {"sessionUpdate": "usage_update", "used": used, "size": size} if amount(used) and amount(
                size
            ):
                self.on_context(used, size)
                return ""
            case _:
                return ""
        self.story.advance(answered=True)
        self._unreached = ""
        # These agents retry in silence, so silence while no tool runs is taken for the provider's.
        self.story.retry_notice = "" if self._tools else "it went silent with no tool running"
        return shown

    def _tool(self, call: str, update: Record) -> str:
        action, shown = self._tools.pop(call, ("", False))
        match update:
            case {"rawInput": {"command": str(action)}} | {"title": str(action)}:
                pass
        status = update.get("status")
        begun = status in ("in_progress", "completed", "failed")
        text = rendering.action(action or "a tool") if begun and not shown else ""
        if status not in ("completed", "failed"):
            self._tools[call] = action, shown or begun
            return text
        contents = update.get("content")
        text += "".join(map(_content, contents if isinstance(contents, list) else ()))
        return text + rendering.output("[failed]" if status == "failed" else "")

    def _stopped(self, reason: str) -> Report:
        words = self._words.strip()
        if reason != "end_turn":
            return failure(f"{self._name} {_UNFINISHED.get(reason, f'stopped ({reason})')}", words)
        if words.startswith(_ERROR_IN_WORDS):
            return self._failed("prompt", {"message": words})
        answer = parse(words.removeprefix("```json").removesuffix("```"))
        self.story.answer = answer if isinstance(answer, dict) else None
        return Report(outcome=Outcome.SUCCEEDED, detail=words)

    def _failed(self, step: str, error: Record) -> Report:
        data, code = error.get("data"), error.get("code")
        details = data.get("details") or data.get("message") if isinstance(data, dict) else data
        message = ": ".join(str(part) for part in (error.get("message"), details) if part)
        code = code if isinstance(code, int) else 0
        status = code if 400 <= code < 600 else _STATUS_OF_CODE.get(code, 0)
        status = status or (self._status(self.session) if step == "prompt" else 0)
        status = status or (int(found[1]) if (found := _STATUS.search(message)) else 0)
        report = classify(self._name, message, self._profile.login, status)
        if report.outage is Outage.PROVIDER and self._unreached:
            return outage(Outage.PROVIDER, report.detail, self._unreached)
        if report.outage or step == "prompt":
            return report
        # The agent has not seen the card yet, so the card cannot be at fault.
        if step == "initialize":
            return outage(Outage.MISSING_CLI, report.detail, self._profile.install)
        remedy = "Correct the agent's `model`." if step == "model" else "Check the agent's own settings."
        return outage(Outage.PROVIDER, report.detail, remedy)

    def _finish(self, verdict: Report) -> str:
        self.story.verdict = verdict
        self.story.advance()
        well = verdict.outcome is Outcome.SUCCEEDED
        return self._line("" if well else rendering.notice(verdict.detail), always=True)

    def _line(self, text: str, *, always: bool = False) -> str:
        """Speech comes in pieces, and its last line is ended by whatever follows."""
        if self._speaking and (text or always):
            self._speaking = False
            return f"\n{text}"
        return text


def _content(content: object) -> str:
    match content:
        case {"content": {"text": str(text)}}:
            return rendering.output(text)
        case {"type": "diff", "path": str(path)}:
            return rendering.output(f"changed {path}")
    return ""
