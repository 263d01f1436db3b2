"""The errors for a plan that can't be run, and the limits on its size."""

from loopctl.errors import BadFileError

AS_ONE_TASK = 'To run the whole file as one task: `loopctl start "$(cat FILE)"`.'

_MAX_ITEMS = 50_000
_MAX_TEXT_OF_TASKS = 32 * 2**20


def bad_plan(path: str, problem: str, *, line: int | None = None, otherwise: str = "") -> BadFileError:
    """Make the error for a fault in a plan. `otherwise` names a way out besides correcting it."""
    hint = f"Correct the plan, then run `loopctl start` again. {otherwise}".strip()
    return BadFileError(path, problem, line=line, hint=hint)


def no_such_plan(path: str) -> BadFileError:
    return BadFileError(path, "there is no such plan file", hint="Check the name, or give a prompt.")


def no_tasks(path: str) -> BadFileError:
    problem = "has no tasks: it needs a list called `tasks`, or in Markdown lines like `- [ ] Do this`"
    return bad_plan(path, problem, otherwise=AS_ONE_TASK)


def too_large(path: str, problem: str) -> BadFileError:
    return BadFileError(path, problem, hint="Shorten or split it.")


def check_item_count(path: str, count: int) -> None:
    if count > _MAX_ITEMS:
        raise too_large(path, f"has more than the limit of {_MAX_ITEMS:,} items")


class RepeatedText:
    """Counts the text that each task of a group repeats, through which a small file could grow to gigabytes."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._size = 0

    def count(self, text: str) -> None:
        self._size += len(text)
        if self._size > _MAX_TEXT_OF_TASKS:
            limit = _MAX_TEXT_OF_TASKS >> 20
            raise too_large(self._path, f"expands by more than the limit of {limit} MiB through what its tasks share")
