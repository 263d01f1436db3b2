"""Put a checkpoint's files and index back into a worktree."""
