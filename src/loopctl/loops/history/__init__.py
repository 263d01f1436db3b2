"""What loopctl keeps of a loop's turns, and what it finds when it checks a step against git."""
