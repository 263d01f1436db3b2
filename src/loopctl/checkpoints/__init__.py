"""Checkpoints: saved copies of a worktree's uncommitted work, kept as git commits under refs of their own."""
