"""The command line: arguments in, one operation, and its result in words or JSON."""
