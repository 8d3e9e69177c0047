"""An ACP agent for tests. Its one argument is a JSON file, which gives the steps of each stage or of "any".

    {"shell": "ls"}                  a tool call, for which it asks permission
    {"say": "Done."}                 a piece of its answer
    {"update": {}}                   any other session update
    {"request": "fs/…", "params": {}}  a request to the client, whose fate it tells
    {"error": -32003}, {"exit": 3}   an end other than the usual

In a shell step, $PROMPT is the prompt. Sessions whose id is not "lost" can be loaded.
It writes its JSON-RPC by hand, since the protocol's library takes seconds to import.
"""

import itertools
import json
import os
import subprocess
import sys
import uuid
from pathlib import Path

MODELS = {
    "id": "model",
    "name": "Model",
    "category": "model",
    "type": "select",
    "currentValue": "small",
    "options": [{"value": name, "name": name} for name in ("small", "large")],
}
PERMISSIONS = [{"optionId": kind, "name": kind, "kind": kind} for kind in ("allow_always", "allow_once")]


class RequestError(Exception):
    """Its arguments are the code and the message."""


class Connection:
    def __init__(self):
        self._ids = itertools.count()

    def send(self, **message):
        print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)

    def ask(self, method, params):
        self.send(id=next(self._ids), method=method, params=params)
        answer = next(message for message in map(json.loads, sys.stdin) if "method" not in message)
        if error := answer.get("error"):
            raise RequestError(error["code"], error["message"])
        return answer["result"]

    def serve(self, handle):
        for request in (message for message in map(json.loads, sys.stdin) if "id" in message):
            try:
                self.send(id=request["id"], result=handle(request["method"], request.get("params")))
            except RequestError as error:
                self.send(id=request["id"], error={"code": error.args[0], "message": error.args[1]})


class Agent:
    def __init__(self, script):
        self.steps = script.get(os.environ["HELIX_STAGE"], script.get("any", []))
        self.session = uuid.uuid4().hex
        self.connection = Connection()

    def handle(self, method, params):
        match method:
            case "initialize":
                return {"protocolVersion": 1, "agentCapabilities": {"loadSession": True}}
            case "session/new":
                return {"sessionId": self.session, "configOptions": [MODELS]}
            case "session/load" if params["sessionId"] != "lost":
                self.session = params["sessionId"]
                self.step({"say": "An old answer."})
                return {"configOptions": [MODELS]}
            case "session/set_config_option" if params["value"] == "large":
                os.environ["MODEL"] = "large"
                return {"configOptions": [MODELS]}
            case "session/prompt":
                os.environ["PROMPT"] = params["prompt"][0]["text"]
                for step in self.steps:
                    self.step(step)
                usage = {"inputTokens": 100, "cachedReadTokens": 40, "outputTokens": 5, "totalTokens": 105}
                return {"stopReason": "end_turn", "usage": usage}
        raise RequestError(-32602, "Invalid params")

    def step(self, step):
        match step:
            case {"shell": command}:
                self.shell(command)
            case {"say": text}:
                self.update(sessionUpdate="agent_message_chunk", content={"type": "text", "text": text})
            case {"update": update}:
                self.update(**update)
            case {"request": method, "params": params}:
                try:
                    self.connection.ask(method, {"sessionId": self.session, **params})
                except RequestError as error:
                    self.step({"say": f"{method}: {error.args[1]}\n"})
            case {"error": code}:
                raise RequestError(code, "No.")
            case {"exit": code}:
                os._exit(code)

    def shell(self, command):
        call = {"toolCallId": uuid.uuid4().hex, "title": command}
        self.update(sessionUpdate="tool_call", status="pending", **call)
        asked = {"sessionId": self.session, "toolCall": call, "options": PERMISSIONS}
        answer = self.connection.ask("session/request_permission", asked)
        assert answer["outcome"]["optionId"] == "allow_once"
        process = subprocess.run(
            command, shell=True, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        output = {"type": "text", "text": process.stdout.decode()}
        status = "failed" if process.returncode else "completed"
        content = [{"type": "content", "content": output}]
        self.update(sessionUpdate="tool_call_update", status=status, content=content, **call)

    def update(self, **update):
        self.connection.send(method="session/update", params={"sessionId": self.session, "update": update})


def command(script: Path, **stages) -> tuple[str, ...]:
    script.write_text(json.dumps(stages))
    return sys.executable, "-I", __file__, str(script)


if __name__ == "__main__":
    agent = Agent(json.loads(Path(sys.argv[1]).read_text()))
    agent.connection.serve(agent.handle)
