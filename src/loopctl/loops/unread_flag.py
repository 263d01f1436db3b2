"""The file that shows a hook, at the cost of one `stat`, that a message may be waiting for a loop's agent."""

from loopctl.repository import Repository

DRIVEN_LOOP = "LOOPCTL_DRIVEN"
"""This variable gives the hooks of a headless turn the key of their loop."""


def unread_flag(repo: Repository, key: str) -> str:
    return repo.data("loops", key, "messages.unread")
