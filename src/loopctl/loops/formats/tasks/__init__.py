"""The `tasks` format: sessions of the task-harness plugin, a list of tasks in JSON."""
