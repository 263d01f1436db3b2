"""Compare two wordings of a task."""

import re
from difflib import get_close_matches

_NUMBERING = re.compile(
    r"^\W*(?:(?:task|phase|step|iteration)\s+(?:\d[\d.]*|n\b[-+\d]*)|t\d+\b|\d+(?:\.\d+)+|\d+[.):])", re.IGNORECASE
)
_WORD = re.compile(r"\w+")
_BOX = re.compile(r"^\W*\d*\W*\[[ xX~-]\]", re.MULTILINE)
_WORD_OF_ANY_TASK = re.compile(
    r"a|an|and|for|in|of|on|the|to|with|add|build|create|do|fix|implement|make|update|write|task"
)
_LIKENESS_OF_A_TYPO = 0.8
_NEW_WORDS_OF_A_CORRECTION = 2


def bare_title(name: str) -> str:
    """Return a title's words without its number, or the whole title where that is all it has."""
    return " ".join(_WORD.findall(_NUMBERING.sub("", name).lower())) or name


def is_only_renumbered(old_text: str, new_text: str) -> bool:
    return old_text != new_text and _NUMBERING.sub("", old_text) == _NUMBERING.sub("", new_text)


def telling_words(text: str) -> frozenset[str]:
    return frozenset(word for word in _WORD.findall(text.lower()) if not _WORD_OF_ANY_TASK.fullmatch(word))


def overlap(these: frozenset[str], those: frozenset[str]) -> float:
    """Return the share of words in common, from 0 to 1."""
    if not these or not those:
        return 0.0
    return 2 * len(these & those) / (len(these) + len(those))


def title_asks_for_more(old_name: str, new_name: str) -> bool:
    """Tell a correction, which may add a word or two, from a title that names other work."""
    old_words = telling_words(bare_title(old_name))
    new_words = telling_words(bare_title(new_name))
    added = [word for word in new_words if not get_close_matches(word, old_words, 1, _LIKENESS_OF_A_TYPO)]
    keeps_no_word = bool(added) and len(added) == len(new_words)
    return keeps_no_word or len(added) > _NEW_WORDS_OF_A_CORRECTION


def has_more_boxes(old_text: str, new_text: str) -> bool:
    return len(_BOX.findall(new_text)) > len(_BOX.findall(old_text))
