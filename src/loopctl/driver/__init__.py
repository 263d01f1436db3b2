"""Drive a loop turn by turn: prepare a turn, have an agent take it, and decide what follows."""
