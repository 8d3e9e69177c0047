"""What `claude -p --output-format stream-json` writes."""

from events.values import Outage, Outcome
from workers.agents import rendering
from workers.agents.adapter import Story, cut_short, failure, outage
from workers.agents.claude_usage import ClaudeMeter
from workers.agents.interface import Report
from workers.agents.metering import count
from workers.agents.records import Record
from workers.processes.bubblewrap import NAMESPACES_REMEDY

LOGIN_REMEDY = "Run `claude auth login`, or export ANTHROPIC_API_KEY for the service."
SANDBOX_REMEDY = f"Install bubblewrap and socat (`apt install bubblewrap socat`). {NAMESPACES_REMEDY}"


class ClaudeStream:
    def __init__(self) -> None:
        self.story = Story()
        self.meter = ClaudeMeter()
        self.session_id = ""
        self._api_error = ""
        self._resets_at: int | None = None
        self._commands: set[str] = set()
        self._sandbox_error = ""
        self._sandbox_worked = False

    def take(self, record: Record | str) -> str:
        if isinstance(record, str):
            return rendering.output(record)
        self.meter.take(record)
        match record:
            case {"type": "system", "subtype": "init", "session_id": str(session_id)}:
                # A second `init` takes up the work again after a `result`.
                self.session_id, self.story.verdict = session_id, None
                self.story.advance()
            case {"type": "system", "subtype": "api_retry"}:
                cause = f"{record.get('error')}, status {record.get('error_status') or 'none'}"
                self.story.retry_notice = f"Retry {record.get('attempt')} ({cause})"
                return rendering.notice(self.story.retry_notice)
            case {"rate_limit_info": {"status": "rejected", "resetsAt": int(seconds) | float(seconds)}}:
                self._resets_at = round(seconds * 1000)
            case {"type": "stream_event", "event": {"type": "content_block_delta"}}:
                self.story.advance(answered=True)
            case {"type": "assistant", "error": str(kind)}:
                self._api_error = kind
            case {"type": "assistant" | "user" as speaker, "message": {"content": list(blocks)}}:
                if speaker == "assistant":
                    self._api_error = ""
                self.story.advance(answered=speaker == "assistant")
                return "".join(map(self._block, blocks))
            case {"type": "result"}:
                verdict = self._failure(record) if record.get("is_error") else self._success(record)
                answer = record.get("structured_output")
                self.story.verdict, self.story.answer = verdict, answer if isinstance(answer, dict) else None
                self.story.advance()
                return "" if verdict.outcome is Outcome.SUCCEEDED else rendering.notice(verdict.detail)
        return ""

    def _block(self, block: object) -> str:
        match block:
            case {"type": "text", "text": str(text)}:
                return rendering.speech(text)
            case {"type": "tool_use", "name": "Bash", "id": str(call), "input": {"command": str(command)}}:
                self._commands.add(call)
                return rendering.action(command)
            case {"type": "tool_use", "name": str(tool), "input": dict(arguments)}:
                return rendering.action(f"{tool} {arguments.get('file_path') or arguments}")
            case {"type": "tool_result", "tool_use_id": str(call), "content": content, **rest}:
                text = _text_of(content)
                if call in self._commands:
                    if rest.get("is_error") and "bwrap: " in text:
                        self._sandbox_error = text
                    else:
                        self._sandbox_worked = True
                return rendering.output(text)
        return ""

    def _success(self, result: Record) -> Report:
        if self._sandbox_error and not self._sandbox_worked:
            cause = f"claude's sandbox could not run a command: {self._sandbox_error}"
            return outage(Outage.SANDBOX, cause, SANDBOX_REMEDY)
        detail = str(result.get("result") or "")
        # Nothing else tells why such a run has no work to show.
        if isinstance(denials := result.get("permission_denials"), list) and denials:
            tools = sorted({str(denial.get("tool_name")) for denial in denials if isinstance(denial, dict)})
            detail += f"\n(claude was denied the use of: {', '.join(tools)})"
        return Report(outcome=Outcome.SUCCEEDED, detail=detail)

    def _failure(self, result: Record) -> Report:
        said = result.get("result") or _text_of(result.get("errors")) or result.get("terminal_reason")
        cause = f"claude: {said or result.get('subtype')}"
        status, kind = count(result, "api_error_status"), self._api_error
        if result.get("subtype") == "error_max_budget_usd":
            return cut_short("the budget: claude has spent the dollars that were left")
        if result.get("startup_failure_reason") == "sandbox_required_unavailable":
            # The rest of claude's message is advice to switch the sandbox off.
            return outage(Outage.SANDBOX, cause.partition(" · ")[0], SANDBOX_REMEDY)
        if kind == "authentication_failed" or status in (401, 403):
            return outage(Outage.LOGIN, cause, LOGIN_REMEDY)
        if kind in ("rate_limit", "billing_error") or status in (402, 429):
            return outage(Outage.RATE_LIMIT, cause, resets_at=self._resets_at)
        unreachable = kind == "unknown" and not status
        if kind in ("server_error", "overloaded") or status >= 500 or status in (404, 408) or unreachable:
            return outage(Outage.PROVIDER, cause)
        return failure(cause)


def _text_of(content: object) -> str:
    match content:
        case str(text) | {"text": str(text)}:
            return text
        case list(parts):
            return "\n".join(map(_text_of, parts))
    return ""
