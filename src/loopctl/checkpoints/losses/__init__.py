"""Find the work that was thrown away between one checkpoint and the next. Nothing here changes a worktree."""
