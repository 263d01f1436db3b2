"""The `phases` format: loops of the buidl plugin, from a challenge through cycles of build and review."""
