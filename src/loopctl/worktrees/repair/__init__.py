"""Apply the remedy for each kind of damage."""
