"""The `board` command. What runs inside a card imports only the standard library."""
