"""The web board: its files, and how a browser signs in. Its rules are operations like any other."""
