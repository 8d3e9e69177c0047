"""`helix mcp`."""

import click

from orchestrator.cli.options import project_option


@click.command()
@project_option
def mcp(project: str | None) -> None:
    """Serve the board to your own agent, over MCP on stdin and stdout.

    It can list, create and start cards, and ask why one waits. It cannot pass a gate.

    \b
      claude mcp add helix -- helix mcp
      codex mcp add helix -- helix mcp
    """
    from orchestrator.cli.mcp_tools import server_for

    server_for(project).run()
