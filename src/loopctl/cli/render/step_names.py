"""The words for a step of which only its stored name or key is known."""

import re

_WORDS = (
    (r"task:(\d+)(?: skipped)?", r"task \1"),
    (r"build:(.+):(\d+)", r"build by \1 in cycle \2"),
    (r"build:(.+)", r"build by \1"),
    (r"review:(\d+)", r"review of cycle \1"),
    (r"(spec|deployment)-approval", r"\1 approval"),
)


def step_in_words(name: str) -> str:
    """The other steps, such as `explore`, have plain names already."""
    for pattern, words in _WORDS:
        if found := re.fullmatch(pattern, name):
            return found.expand(words)
    return name
