"""Parts from which the packages of several agents are built."""
