"""The `helix` command. It imports only click and the standard library until a command needs more."""
