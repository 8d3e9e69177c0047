from events.config import AgentConfig, ProjectConfig, Runtime
from orchestrator.project_file.powers import commands_in


def test_widening_the_sandbox_and_copying_files_are_powers():
    agent = AgentConfig("codex", Runtime.CODEX, network=True, writable=("/data",))
    assert commands_in(ProjectConfig("plain")) == {}
    assert commands_in(ProjectConfig("wide", agents=(agent,), copied=(".env",))) == {
        "worktree.copy": ".env",
        "network of agent codex": "true",
        "writable of agent codex": "/data",
    }
