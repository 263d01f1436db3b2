"""A file that is one prompt as a whole, such as PROMPT.md."""

import re

from loopctl.loops.plans.markdown.body import Body
from loopctl.loops.plans.markdown.document import Document
from loopctl.loops.plans.markdown.items import Item
from loopctl.loops.plans.model import PROMPT_FAMILY, Task, task_name_from
from loopctl.loops.untrusted_values import fold

_PROMISE = re.compile(r"<promise>([^<]{1,200})</promise>")
_PROMISE_OF_NO_SUCCESS = re.compile(r"block|fail|stuck|abort|error|continue|help|incomplete|^\W*$", re.IGNORECASE)
_WORDS_TO_AN_AGENT = re.compile(
    r"<promise>|EXIT_SIGNAL|^\W{0,4}(?:You are|You're|Your (?:task|job|goal|mission|role) is|0a\.) "
    r"|^#+ Your (?i:task|job|goal|mission|role)\b"
)
_TITLE_OF_A_PROMPT = re.compile(r"^\W*prompt|\b(?:prompt|instructions)\W*$", re.IGNORECASE)
_TITLE_OF_A_PLAN = re.compile(r"\b(?:plan|tasks|to-?do|checklist|roadmap|backlog)\b", re.IGNORECASE)


def calls_itself_a_plan(document: Document) -> bool:
    return bool(_TITLE_OF_A_PLAN.search(document.title)) and not _TITLE_OF_A_PROMPT.match(document.title)


def speaks_to_an_agent(document: Document) -> bool:
    if calls_itself_a_plan(document):
        return False
    if _TITLE_OF_A_PROMPT.search(document.title):
        return True
    prose = (line for number, line in enumerate(document.lines) if number not in document.blocks.hidden)
    return any(map(_WORDS_TO_AN_AGENT.search, prose))


def read(document: Document, items: list[Item]) -> Body:
    body = Body(document, PROMPT_FAMILY)
    text = "\n".join(document.lines).strip()
    name = task_name_from(document.title or text.lstrip("# \t\n") or text)
    body.add_task(Task(name, text, promise=_promise_in(text), id="prompt"), range(len(document.lines)), ticks=[])
    for item in items:
        body.pass_over(item.box.line, item.box.title, "left in the prompt")
    return body


def _promise_in(text: str) -> str | None:
    """Return the promise that ends the work. A prompt may name others, for being stuck or going on."""
    for promise in _PROMISE.findall(text):
        first_word, _, _ = fold(promise).partition(" ")
        if not _PROMISE_OF_NO_SUCCESS.search(first_word):
            return fold(promise)
    return None
