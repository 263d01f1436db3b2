"""Turn a worktree's present state into a checkpoint. Hooks run this, so it must be light to import."""
