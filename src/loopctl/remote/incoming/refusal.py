"""How a copy on the remote is refused."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from loopctl.checkpoints.history import NoSuchCheckpointError
from loopctl.checkpoints.model import MalformedCheckpointError
from loopctl.errors import BadFileError, LoopctlError
from loopctl.git.program import GitError
from loopctl.git.relative_paths import stays_inside
from loopctl.remote.card import Card

_LONGEST_NAME_BYTES = 255
_SIGNS_OF_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError)


class RefusedCopyError(LoopctlError):
    kind = "bad_remote_copy"

    def __init__(self, card: Card, problem: str, hint: str = "") -> None:
        hint = hint or f"Publish it again from the machine that has it, or run `loopctl remote forget {card.id}`."
        super().__init__(f"The remote's copy of {card.name} is refused: {problem}", hint)


@contextmanager
def refusing_malformed(card: Card) -> Iterator[None]:
    try:
        yield
    except MalformedCheckpointError as error:
        raise RefusedCopyError(card, error.problem) from None
    except BadFileError as error:
        # The usual advice is to correct the file, which does not exist here.
        raise RefusedCopyError(card, f"its state or its plan can't be read: {error.problem}") from None
    except (*_SIGNS_OF_MALFORMED, NoSuchCheckpointError, GitError):
        raise RefusedCopyError(card, "a part of it is missing, or is not as loopctl writes it") from None


def check_paths(card: Card, paths: Iterable[str]) -> None:
    for path in paths:
        if not stays_inside(path) or _has_too_long_a_name(path):
            raise RefusedCopyError(card, f"it has the path {path}")


def _has_too_long_a_name(path: str) -> bool:
    return any(len(name) > _LONGEST_NAME_BYTES for name in path.encode(errors="surrogateescape").split(b"/"))
