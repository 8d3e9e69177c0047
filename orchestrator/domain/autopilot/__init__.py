"""The autopilot's rules. The scheduler asks them in the same transaction as every other decision."""
