"""`loopctl demo`: a loop is killed, loses its worktree and finishes, with no key or network."""
