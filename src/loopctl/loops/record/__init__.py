"""What a loop's own file can't hold: who drives it, why it stopped, and what the user allowed."""
