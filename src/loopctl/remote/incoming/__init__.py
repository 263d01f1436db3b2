"""Take in what the remote has. Anyone who can push may have written it, so it is checked before it is used."""
