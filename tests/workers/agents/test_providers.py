import pytest

from events.config import AgentConfig, Runtime
from events.values import Conversation, Outage
from tests.real_agents import real_environment
from tests.standin import StandIn
from tests.workers.agents.runs import Runs
from workers.agents.claude import Claude
from workers.agents.launch import command_line


def test_claudes_provider_overrides_the_one_that_the_environment_selects(tmp_path):
    agent = AgentConfig("claude", Runtime.CLAUDE, provider="bedrock")
    launch = Runs(tmp_path, agent, {"HOME": str(tmp_path), "CLAUDE_CODE_USE_VERTEX": "1"}).launch()
    given = Claude(agent, launch.environment, None).invocation(launch).environment
    assert (given["CLAUDE_CODE_USE_BEDROCK"], given["CLAUDE_CODE_USE_VERTEX"]) == ("1", "")


@pytest.mark.parametrize(("account", "resumed"), [("azure", True), ("", False), ("+subscription", False)])
def test_a_conversation_is_resumed_only_under_its_own_account(tmp_path, account, resumed):
    runs = Runs(tmp_path, AgentConfig("codex", Runtime.CODEX, provider="azure"), {"HOME": str(tmp_path)})
    argv = command_line(runs.launch(conversation=Conversation(Runtime.CODEX, "thread", account=account)))
    assert 'model_provider="azure"' in argv
    assert ("thread" in argv) is resumed


@pytest.mark.outside
def test_a_provider_that_codex_does_not_have_is_an_outage_before_any_request(tmp_path):
    with StandIn() as model:
        environment = real_environment(Runtime.CODEX, tmp_path / "agent", model.port)
        report = Runs(tmp_path, AgentConfig("codex", Runtime.CODEX, provider="nowhere"), environment).run()
    assert (report.outage, model.requests) == (Outage.PROVIDER, []), report.detail
    assert "codex has no provider nowhere" in report.detail
