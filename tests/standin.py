"""A scripted model on loopback that speaks the Anthropic Messages, OpenAI Responses and Gemini APIs.

Each model request takes one step of the script, and the last step repeats:

    {"text": "done"}                               a final answer
    {"shell": "pytest", "args": {}}                a call of the CLI's shell tool
    {"tool": "Write", "args": {}}                  a call of any other tool
    {"tool": "apply_patch", "raw": "..."}          a call of a free-form codex tool
    {"status": 429, "error": {}, "headers": {}}    an HTTP error
    {"cut": True}                                  a stream that breaks off
    {"hang": "headers"}, {"hang": "stream"}        silence before or after the headers

A step may also be a function from the request's body to one of these. Claude's side requests, which offer
no tools, are answered without taking a step.
"""

import json
import threading
import uuid
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from events.config import Runtime
from events.values import Usage

ANSWER_USAGE = {
    **dict.fromkeys((Runtime.CLAUDE, Runtime.OPENCODE), Usage(1300, 1000, 20)),
    **dict.fromkeys((Runtime.CODEX, Runtime.GEMINI, Runtime.QWEN), Usage(1100, 1000, 20)),
}
"""The tokens that one answer is billed at. Qwen leaves out those that are written to the cache."""

_SHELL_TOOLS = {"bash": {"description": "A step"}, "run_shell_command": {"description": "A step"}}


class StandIn(ThreadingHTTPServer):
    """Serves within a `with` block. `requests` holds the bodies that took a step."""

    def __init__(self, steps=({"text": "Done."},), port=0):
        super().__init__(("127.0.0.1", port), _Handler)
        self.port = self.server_address[1]
        self.requests = []
        self.closing = threading.Event()
        self._lock = threading.Lock()
        self.play(steps)

    def play(self, steps):
        """Replaces what is left of the script."""
        with self._lock:
            self._steps = list(steps)

    def take_step(self, body):
        with self._lock:
            self.requests.append(body)
            step = self._steps.pop(0) if len(self._steps) > 1 else self._steps[0]
        return step(body) if callable(step) else step

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def handle(self):
        # Tests kill the client in mid-request.
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self):
        self._send_json(404, {})

    def do_POST(self):
        data = self.rfile.read(int(self.headers.get("content-length", 0)))
        api = self.path.partition("?")[0].rpartition("/")[2]
        if api.endswith(":streamGenerateContent"):
            self._answer_gemini(json.loads(data))
            return
        if api not in ("messages", "responses"):
            self._send_json(404, {})
            return
        body = json.loads(data)
        aside = api == "messages" and not body.get("tools")
        step = {"text": "ok"} if aside else self.server.take_step(body)
        step = _with_shell(step, body.get("tools", ()))
        broken = "cut" in step or "hang" in step
        if "status" in step:
            error = {"type": "error", "error": step.get("error", {})}
            self._send_json(step["status"], error, step.get("headers"))
        elif api == "messages" and not body.get("stream") and not broken:
            self._send_json(200, _message(step, body["model"]))
        elif step.get("hang") != "headers":
            events = (_message_events if api == "messages" else _response_events)(step, body["model"])
            self._send_events(events[:1] if broken else events)
        if "hang" in step:
            self.server.closing.wait()

    def _answer_gemini(self, body):
        tools = [tool for group in body.get("tools", ()) for tool in group.get("functionDeclarations", ())]
        step = _with_shell(self.server.take_step(body), tools) if tools else {"text": "ok"}
        if "status" in step:
            self._send_json(step["status"], {"error": {"code": step["status"], **step.get("error", {})}})
            return
        call = {"functionCall": {"name": step.get("tool"), "args": step.get("args", {})}}
        content = {"role": "model", "parts": [call if "tool" in step else {"text": step.get("text", "")}]}
        usage = {"promptTokenCount": 1100, "cachedContentTokenCount": 1000, "candidatesTokenCount": 20}
        answer = {"candidates": [{"content": content, "finishReason": "STOP"}], "usageMetadata": usage}
        self._send_events([])
        self.wfile.write(f"data: {json.dumps(answer)}\n\n".encode())

    def _send_json(self, status, body, headers=None):
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(data)))
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def _send_events(self, events):
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        for kind, fields in events:
            self.wfile.write(f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode())


def _with_shell(step, tools):
    """Claude's and codex's shell tools are the defaults of their APIs. Other agents' are found by name."""
    for name in (tool.get("name") for tool in tools):
        if "shell" in step and name in _SHELL_TOOLS:
            return {
                "tool": name,
                "args": {"command": step["shell"], **_SHELL_TOOLS[name], **step.get("args", {})},
            }
    return step


def _id(prefix):
    return f"{prefix}_{uuid.uuid4().hex}"


def _message(step, model):
    arguments = step.get("args", {})
    if "shell" in step:
        arguments = {"command": step["shell"], **arguments}
    if "shell" in step or "tool" in step:
        block = {"type": "tool_use", "id": _id("toolu"), "name": step.get("tool", "Bash"), "input": arguments}
    else:
        block = {"type": "text", "text": step.get("text", "")}
    return {
        "id": _id("msg"),
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": [block],
        "stop_reason": step.get("stop", "end_turn" if block["type"] == "text" else "tool_use"),
        "usage": {
            "input_tokens": 100,
            "cache_creation_input_tokens": 200,
            "cache_read_input_tokens": 1000,
            "output_tokens": 20,
        },
    }


def _message_events(step, model):
    message = _message(step, model)
    [block] = message["content"]
    if block["type"] == "text":
        empty, delta = {**block, "text": ""}, {"type": "text_delta", "text": block["text"]}
    else:
        empty = {**block, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
    opening = {
        **message,
        "content": [],
        "stop_reason": None,
        "usage": message["usage"] | {"output_tokens": 1},
    }
    return [
        ("message_start", {"message": opening}),
        ("content_block_start", {"index": 0, "content_block": empty}),
        ("content_block_delta", {"index": 0, "delta": delta}),
        ("content_block_stop", {"index": 0}),
        ("message_delta", {"delta": {"stop_reason": message["stop_reason"]}, "usage": {"output_tokens": 20}}),
        ("message_stop", {}),
    ]


def _response_events(step, model):
    arguments = step.get("args", {})
    if "shell" in step:
        arguments = {"cmd": step["shell"], **arguments}
    call = {"call_id": _id("call"), "name": step.get("tool", "exec_command")}
    if "raw" in step:
        item = {"type": "custom_tool_call", **call, "input": step["raw"]}
    elif "shell" in step or "tool" in step:
        item = {"type": "function_call", **call, "arguments": json.dumps(arguments)}
        item["namespace"] = step.get("namespace")
    else:
        content = [{"type": "output_text", "text": step.get("text", "")}]
        item = {"type": "message", "id": _id("msg"), "role": "assistant", "content": content}
    response = {"id": _id("resp"), "model": model}
    usage = {
        "input_tokens": 1100,
        "input_tokens_details": {"cached_tokens": 1000},
        "output_tokens": 20,
        "output_tokens_details": {"reasoning_tokens": 5},
        "total_tokens": 1120,
    }
    return [
        ("response.created", {"response": response}),
        ("response.output_item.done", {"output_index": 0, "item": item}),
        ("response.completed", {"response": {**response, "usage": usage}}),
    ]
