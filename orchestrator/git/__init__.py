"""Worktrees, commits and landings."""
