"""What the argument of `start` names, and what a loop that is started from a plan is called."""

import os
import re

from loopctl.errors import BadFileError
from loopctl.loops.plans.faults import no_such_plan
from loopctl.loops.plans.folders import plans_by_usual_name, plans_further_in
from loopctl.loops.plans.model import Plan
from loopctl.loops.plans.syntax import SUFFIXES

_MAX_LISTED = 10
_MAX_WORDS_IN_A_FILE_NAME = 4
_PATH_BEGINNINGS = ("./", "../", "~/")
_FILE_SUFFIXES = (*SUFFIXES, ".txt")
_WORD_OF_A_PLANS_NAME = re.compile(r"\b(my|plans?|tasks?|todos?|prd|prompt|roadmap|backlog|spec|checklist)\b", re.I)
_WORD_OF_A_SENTENCE = re.compile(
    r"^(add|build|check|clean|complete|continue|create|delete|do|draft|edit|execute|finish|fix|follow|generate"
    r"|implement|improve|make|move|read|remove|rename|review|rewrite|run|see|split|start|translate|update|use|write) "
    r"| (a|an|the|at|from|in|into|of|on|per|to|with) ",
    re.I,
)
_GENERIC_WORD = re.compile(
    r"implementation|fix|features?|tasks?|plans?|prd|prompt|issues|list|todos?|checklist|backlog|readme"
    r"|docs?|specs?|changes|scripts|ralph|beads|taskmaster|kiro|build|development|instructions|json|md"
)
_KIND_OF_DOCUMENT = r"(?:(?:implementation|fix) (?:plan|tasks)|task list|tasks|plan|prd|todo|checklist)"
_KIND_BEFORE_TITLE = re.compile(rf"^{_KIND_OF_DOCUMENT}(?: ?:| [-\u2013\u2014]| for) ", re.I)
_KIND_AFTER_TITLE = re.compile(rf"(?::| [-\u2013\u2014])? {_KIND_OF_DOCUMENT}$", re.I)


def plan_file_named(argument: str) -> str | None:
    """Return the file that the argument names, or None if it is a prompt.

    What looks like a path but names no plan raises BadFileError, so that a typo doesn't become a prompt.
    """
    for path in _readings_of(argument):
        if os.path.isfile(path):
            return path
        if os.path.isdir(path):
            return _plan_in_folder(path, may_be_a_prompt=argument.replace(" ", "").isalpha())
    if _looks_like_a_path(argument.strip()):
        raise no_such_plan(argument)
    return None


def loop_title(path: str, plan: Plan) -> str:
    """Return the first that says something of: the plan's name, its file's name, its title and its folder's name."""
    if plan.name:
        return plan.name
    stem, _ = os.path.splitext(os.path.basename(path))
    title = _KIND_AFTER_TITLE.sub("", _KIND_BEFORE_TITLE.sub("", plan.title))
    for candidate in (stem, title, _name_of_own_folder(path)):
        if _says_something(candidate):
            return candidate
    return stem


def _says_something(name: str) -> bool:
    return not all(_GENERIC_WORD.fullmatch(word) for word in re.findall(r"[^\W_]+", name.lower()))


def _readings_of(argument: str) -> list[str]:
    """Agents' prompts name a file as `@plan.md`, and a shell leaves a quoted `~` as it is."""
    if "\0" in argument:
        return []
    return [argument, os.path.expanduser(argument.strip().removeprefix("@"))]


def _plan_in_folder(folder: str, *, may_be_a_prompt: bool) -> str | None:
    plans = plans_by_usual_name(folder)
    if not plans and may_be_a_prompt:
        return None
    plans = plans or plans_further_in(folder)
    if not plans:
        hint = "Name the plan's file, or give a prompt."
        raise BadFileError(folder, "is a folder with no plan in it, such as tasks.md or prd.json", hint=hint)
    if len(plans) > 1:
        listed = ", ".join(plans[:_MAX_LISTED])
        raise BadFileError(folder, f"holds {len(plans)} plans, such as {listed}", hint="Name the one to run.")
    return plans[0]


def _looks_like_a_path(argument: str) -> bool:
    words = argument.split()
    if not words or "\n" in argument:
        return False
    has_suffix = argument.lower().endswith(_FILE_SUFFIXES)
    if len(words) == 1:
        return has_suffix or _has_folders(argument)
    if not has_suffix or os.path.exists(words[-1].removeprefix("@")) or _WORD_OF_A_SENTENCE.search(argument):
        return False
    if _has_folders(words[0]):
        return True
    return len(words) <= _MAX_WORDS_IN_A_FILE_NAME and bool(_WORD_OF_A_PLANS_NAME.search(argument))


def _has_folders(word: str) -> bool:
    """An address, a slash command such as `/review` and an issue such as `owner/name#7` have none."""
    if "://" in word or "#" in word:
        return False
    return word.startswith(_PATH_BEGINNINGS) or "/" in word[1:]


def _name_of_own_folder(path: str) -> str:
    """Return the name of the file's folder, unless that is a checkout or a tool's, which fit every loop."""
    folder = os.path.dirname(os.path.abspath(path))
    name = os.path.basename(folder)
    if name.startswith(".") or os.path.lexists(os.path.join(folder, ".git")):
        return ""
    return name
