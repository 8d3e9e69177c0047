"""An ACP agent for tests. Its one argument is a JSON file, which gives the steps of each stage or of "any".

    {"shell": "ls"}                  a tool call, for which it asks permission
    {"say": "Done."}                 a piece of its answer
    {"update": {}}                   any other session update
    {"request": "fs/…", "params": {}}  a request to the client, whose fate it tells
    {"error": -32003}, {"exit": 3}   an end other than the usual

In a shell step, $PROMPT is the prompt. Sessions whose id is not "lost" can be loaded.
"""

import asyncio
import json
import os
import sys
import uuid
from pathlib import Path

import acp
from acp.connection import Connection

MODELS = {
    "id": "model",
    "name": "Model",
    "category": "model",
    "type": "select",
    "currentValue": "small",
    "options": [{"value": name, "name": name} for name in ("small", "large")],
}
PERMISSIONS = [{"optionId": kind, "name": kind, "kind": kind} for kind in ("allow_always", "allow_once")]


class Agent:
    def __init__(self, script):
        self.steps = script.get(os.environ["HELIX_STAGE"], script.get("any", []))
        self.session = uuid.uuid4().hex
        self.connection = None

    async def handle(self, method, params, _):
        match method:
            case "initialize":
                return {"protocolVersion": 1, "agentCapabilities": {"loadSession": True}}
            case "session/new":
                return {"sessionId": self.session, "configOptions": [MODELS]}
            case "session/load" if params["sessionId"] != "lost":
                self.session = params["sessionId"]
                await self.step({"say": "An old answer."})
                return {"configOptions": [MODELS]}
            case "session/set_config_option" if params["value"] == "large":
                os.environ["MODEL"] = "large"
                return {"configOptions": [MODELS]}
            case "session/prompt":
                os.environ["PROMPT"] = params["prompt"][0]["text"]
                for step in self.steps:
                    await self.step(step)
                usage = {"inputTokens": 100, "cachedReadTokens": 40, "outputTokens": 5, "totalTokens": 105}
                return {"stopReason": "end_turn", "usage": usage}
        raise acp.RequestError.invalid_params()

    async def step(self, step):
        match step:
            case {"shell": command}:
                await self.shell(command)
            case {"say": text}:
                await self.update(sessionUpdate="agent_message_chunk", content={"type": "text", "text": text})
            case {"update": update}:
                await self.update(**update)
            case {"request": method, "params": params}:
                try:
                    await self.connection.send_request(method, {"sessionId": self.session, **params})
                except acp.RequestError as error:
                    await self.step({"say": f"{method}: {error}\n"})
            case {"error": code}:
                raise acp.RequestError(code, "No.")
            case {"exit": code}:
                os._exit(code)

    async def shell(self, command):
        call = {"toolCallId": uuid.uuid4().hex, "title": command}
        await self.update(sessionUpdate="tool_call", status="pending", **call)
        asked = {"sessionId": self.session, "toolCall": call, "options": PERMISSIONS}
        answer = await self.connection.send_request("session/request_permission", asked)
        assert answer["outcome"]["optionId"] == "allow_once"
        process = await asyncio.create_subprocess_shell(
            command, stdin=asyncio.subprocess.DEVNULL, stdout=asyncio.subprocess.PIPE, stderr=-2
        )
        output = {"type": "text", "text": (await process.communicate())[0].decode()}
        status = "failed" if process.returncode else "completed"
        content = [{"type": "content", "content": output}]
        await self.update(sessionUpdate="tool_call_update", status=status, content=content, **call)

    async def update(self, **update):
        await self.connection.send_notification(
            "session/update", {"sessionId": self.session, "update": update}
        )


def command(script: Path, **stages) -> tuple[str, ...]:
    script.write_text(json.dumps(stages))
    return sys.executable, "-I", __file__, str(script)


async def main(path):
    agent = Agent(json.loads(Path(path).read_text()))
    reader, writer = await acp.stdio_streams()
    agent.connection = Connection(agent.handle, writer, reader)
    await agent.connection.main_loop()


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
