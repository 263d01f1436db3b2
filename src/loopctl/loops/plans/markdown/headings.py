"""What the words of a heading say about the text under it."""

import re
from enum import Enum, auto
from functools import lru_cache

from loopctl.loops.untrusted_values import fold


class Topic(Enum):
    NOT_NOW = auto()
    """Work that is ruled out, optional or for later, and questions."""
    CRITERIA = auto()
    CHECKS = auto()
    """Ways to test the work, which in a checklist are tasks like any other."""
    BACKGROUND = auto()
    WORK = auto()


class Numbering(Enum):
    TASK = auto()
    PHASE = auto()
    PLAIN = auto()


_MAX_LENGTH = 300
_ID = r"(?:[A-Z]{0,3}-?\d[\w.-]*+|N(?:[-+]\d+)?\b|[A-Z]\b(?= ?[-:.\u2013\u2014])|[IVX]+\b(?= ?[-:.\u2013\u2014]))"
_NUMBERINGS = {
    Numbering.TASK: re.compile(
        rf"(?i:task|iteration|tarea|tarefa|tâche|aufgabe|задача|任务|任務|タスク) ?#?{_ID}|T\d{{3}}[a-z]?\b|\[[ xX]\] "
    ),
    Numbering.PHASE: re.compile(
        r"(?i:phase|step|stage|part|milestone|chunk|change|fix|commit|pr|sprint|story|session|slice|batch|wave"
        rf"|fase|etapa|paso|passo|étape|schritt|этап|шаг|фаза|阶段|階段|步骤|フェーズ|ステップ) ?#?{_ID}"
    ),
    Numbering.PLAIN: re.compile(r"[A-Z]?\d{1,3}[a-z]?(?:[.):\u3001]|\.\d[\d.]*| [-\u2013\u2014])(?!\w)"),
}
_DECORATION = re.compile(r"[^\w\[]*")
_ASIDE = re.compile(r" ?(?:[(\[:]|[-\u2013\u2014] )")

_LATER_WORK = r"(?:work|tasks?|items?|ideas?|features?|enhancements?|improvements?|extensions?|considerations?|plans?)"
_RULED_OUT = r"(?:explicitly\ )? (?:out\ of\ scope|not\ in\ scope|non\ ?goals?)"
_UNDECIDED = r"(?:open|unresolved|outstanding)\ (?:questions?|decisions)\b"
_NEVER_WORK = rf"""
        {_RULED_OUT} | {_UNDECIDED}
      | (?:optional|future|deferred|postponed|stretch|nice\ to\ haves?|post\ (?:mvp|v1|launch))
        (?:\ (?:{_LATER_WORK}|goals?|phases?|roadmap|scope|extras|polish|follow\ ups?|steps|backlog|optional|future))*
        (?:\ (?:/|&|and|or)\ .*)?
      | (?:possible|potential)\ (?:future\ )?{_LATER_WORK}
      | (?:what\ )?(?:we(?:.re|\ are)\ )?not\ (?:doing|planned|included) | won.?t\ (?:do|fix|have)
      | (?:someday|maybe)(?:\ ?/\ ?maybe)? | cancell?ed | rejected | post\ completion
"""
_SECTION_OR_FEATURE = rf"{_RULED_OUT} .+ | {_UNDECIDED} .+ | questions | icebox | parking\ lot | legend"
"""Names of sections that hold no work, which could as well name a thing to build."""
_TOPICS = {
    Topic.NOT_NOW: f"{_NEVER_WORK} | {_SECTION_OR_FEATURE}",
    Topic.CRITERIA: r"""
        (?:\w+\ )? (?:success|acceptance|completion|exit|done|verification)\ (?:criteria|criterion)
        (?:\ (?:checklist|(?:for|by|per)\ .*|summary|met))?
      | success\ metrics | definition\ of\ done | done\ when | acceptance | dod | 验收标准 | 成功标准
      | crit[eé]rios\ de\ (?:aceitação|aceptación) | критерии\ (?:при[её]мки|готовности)
    """,
    Topic.CHECKS: r"""
        (?:(?:final|manual|automated|self|pre|post|end\ to\ end)\ )*
        (?:verification|verify|validation|testing|tests?|review|qa)
        (?:\ (?:checklist|plan|steps|strategy|commands|approach))? | (?:验证|测试)\w*
    """,
    Topic.WORK: r"""
        (?:\w+\ ){0,2} (?:tasks|task\ list|to\ ?dos?|changes|steps|phases|plan|approach|solution|fixes|breakdown
                        |implementation|implementation\ details|work) (?:\ (?:to|by|required|needed)\b.*)?
      | files\ to\ (?:change|modify|create).*
    """,
    Topic.BACKGROUND: r"""
        (?:\w+\ ){0,2} (?:overview|context|background|summary|introduction|purpose|mission|scope|goals?
                        |motivation|problems?|problem\ statement|current\ state|findings|analysis
                        |root\ causes?|decisions?|architecture
                        |alternatives|options|risks?|notes|references|principles|requirements|assumptions|rollback
                        |considerations|edge\ cases|examples?|issues|constraints|appendix|flows?)
        (?:\ (?:and|&|considered|found|identified|made)\b.*)?
      | \w{0,4} (?:概述|概览|概要|背景|目标|架构)
    """,
}
_TOPIC_PATTERNS = {topic: re.compile(pattern, re.VERBOSE) for topic, pattern in _TOPICS.items()}
_SECTION_OR_FEATURE_PATTERN = re.compile(_SECTION_OR_FEATURE, re.VERBOSE)
_INSTRUCTION = re.compile(r"(?:add|check|create|define|fix|implement|remove|update|validate|verify|write) (?!plan$)")
"""How a heading begins that is a piece of work, whatever its last word."""
_LEFT_OUT_IN_BRACKETS = re.compile(
    r"[(\[](?:optional|future|deferred|out of scope|nice to have|post mvp)"
    rf"(?: {_LATER_WORK})?(?:[)\],;/]| [-/\u2013\u2014]| to )"
)
_TICK = r"[\u2705\u2714\u2713]\ufe0f?"
_DONE = r"(?i:done|completed?)\b"
_DONE_AFTER_A_TICK = rf"(?:{_DONE}|(?i:finished|fixed|implemented|merged|passed|shipped|validated|verified)\b)"
_DONE_IN_BRACKETS = rf"[(\[](?:{_TICK}\ ?)?{_DONE}(?:\ ?{_TICK})?[)\]]"
_DONE_AFTER_A_DASH = r"\ [-\u2013\u2014]\ (?:DONE|COMPLETED?|Done|Completed?)"
_DONE_MARK_AT_START = re.compile(rf"\ ?(?:{_TICK}(?:\ ?{_DONE}(?=\ ?[-:\u2013\u2014]))?|{_DONE_IN_BRACKETS}|^\[[xX]\])")
_DONE_MARK_AT_END = re.compile(
    rf"""
    (?: {_TICK}\ ?{_DONE_AFTER_A_TICK} (?:\ ?[-,:\d\u2013\u2014].*)?
      | (?:{_DONE_IN_BRACKETS}\ ?)? (?:{_DONE_AFTER_A_DASH}\ )? {_TICK}
      | {_DONE_IN_BRACKETS}
      | {_DONE_AFTER_A_DASH}
    )
    (?:\ ?\(.*\))? [\W_]{{0,3}} $
    """,
    re.VERBOSE,
)
_SEPARATORS = " -|\u2013\u2014"


def plain_text(markdown: str) -> str:
    """Return a heading or a label without its emphasis."""
    return fold(markdown[:_MAX_LENGTH].replace("**", ""))


def numbering_of(heading: str) -> Numbering | None:
    text = _undecorated(heading)
    return next((numbering for numbering, pattern in _NUMBERINGS.items() if pattern.match(text)), None)


@lru_cache(maxsize=256)
def topic_of(heading: str, *, is_numbered_as_work: bool = False) -> Topic | None:
    """Match the whole of a heading but for its number and asides, so that "Optional arguments" is no topic."""
    text = _without_number(_undecorated(heading)).lower()
    text = re.sub(r"(?<=\w)-(?=\w)", " ", text)
    main_part = re.sub(r"\W+$", "", _ASIDE.split(text)[0])
    if _INSTRUCTION.match(main_part):
        return None
    if is_numbered_as_work and _SECTION_OR_FEATURE_PATTERN.fullmatch(main_part):
        return None
    return next((topic for topic, pattern in _TOPIC_PATTERNS.items() if pattern.fullmatch(main_part)), None)


@lru_cache(maxsize=256)
def is_marked_optional(heading: str) -> bool:
    """Tell whether a heading has an aside such as "(optional)"."""
    return bool(_LEFT_OUT_IN_BRACKETS.search(re.sub(r"(?<=\w)-(?=\w)", " ", heading.lower())))


def is_marked_done(heading: str) -> bool:
    return _without_done_marks(heading) != heading.removeprefix("- ")


def without_status(heading: str) -> str:
    return _without_done_marks(heading).removeprefix("[ ] ").strip(_SEPARATORS) or heading


def _without_done_marks(heading: str) -> str:
    """A mark stands at either end of a heading or next to its number. Anywhere else it is one of the title's words."""
    text = _DONE_MARK_AT_END.sub("", heading.removeprefix("- "))
    text = _without_mark_at(0, text)
    number = _number_in(text)
    if not number:
        return text
    title_start = len(text) - len(text[number.end() :].lstrip(_SEPARATORS + ":."))
    return _without_mark_at(len(text[:title_start].rstrip()), text)


def _without_mark_at(position: int, text: str) -> str:
    mark = _DONE_MARK_AT_START.match(text, position)
    return text[:position] + text[mark.end() :] if mark else text


def _undecorated(text: str) -> str:
    """Drop what stands before the first word, such as an emoji."""
    decoration = _DECORATION.match(text)
    return text[decoration.end() :].lstrip("_") if decoration else text


def _number_in(heading: str) -> re.Match[str] | None:
    start = len(heading) - len(_undecorated(heading))
    matches = (pattern.match(heading, start) for pattern in _NUMBERINGS.values())
    return next(filter(None, matches), None)


def _without_number(text: str) -> str:
    number = _number_in(text)
    return _undecorated(text[number.end() :]) if number else text
