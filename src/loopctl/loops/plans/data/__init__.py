"""The families of plans that are files of keys and values."""
