"""The `ralph` format: one prompt, repeated every turn, as the ralph-loop plugin stores it."""
