"""The agents, behind one interface."""
