"""The actors that are neither a person nor an agent."""

SCHEDULER = "scheduler"
SERVICE = "service"
AUTOPILOT = "autopilot"
