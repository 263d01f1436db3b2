"""What a new worktree gets from the checkout that the user stands in, besides its commit."""
