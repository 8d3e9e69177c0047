"""What the author of a project's settings has chosen to run, or to let commands reach, on this machine."""

import shlex

from events.config import ProjectConfig


def commands_in(config: ProjectConfig) -> dict[str, str]:
    """By the name of the setting."""
    commands = {f"agent {agent.name}": shlex.join(agent.command) for agent in config.agents} | {
        "startup.install": config.startup.install,
        "startup.script": config.startup.script,
        "verify": config.verify or "",
        "ssh.host": config.ssh.host if config.ssh else "",
        "worktree.copy": shlex.join(config.copied),
    }
    for agent in config.agents:
        commands[f"network of agent {agent.name}"] = "true" if agent.network else ""
        commands[f"writable of agent {agent.name}"] = shlex.join(agent.writable)
        commands[f"sandbox of agent {agent.name}"] = "" if agent.sandbox else "off"
    return {name: command for name, command in commands.items() if command}
