"""What the author of a project's settings has chosen to run on this machine."""

import shlex

from events.config import ProjectConfig


def commands_in(config: ProjectConfig) -> dict[str, str]:
    """By the name of the setting."""
    commands = {f"agent {agent.name}": shlex.join(agent.command) for agent in config.agents} | {
        "startup.install": config.startup.install,
        "startup.script": config.startup.script,
        "verify": config.verify or "",
    }
    return {name: command for name, command in commands.items() if command}
