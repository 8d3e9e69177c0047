"""Agents that speak the Agent Client Protocol. `adapter` runs in the service, and `__main__` beside each."""
