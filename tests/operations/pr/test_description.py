import re

import pytest
from markdown_it import MarkdownIt

from loopctl.loops.step_history import StepReport
from loopctl.operations.pr.description import body_from, title_from
from loopctl.operations.pr.remotes import Hosted, parse_url

LIVE = re.compile(r"(?<!\w)@\w|#\d|GH-\d|(fixes|closes):?\s+http", re.IGNORECASE)
HOSTILE = [
    "cc @octocat and @org/team, _@emphasised_",
    "Fixes #12, closes org/repo#3, resolves GH-4, Fixes: https://example.invalid/o/r/issues/5",
    "<img src=x> <details> [link](http://example.invalid) ![i](u) **bold** &#64;octocat",
    "```\n# Heading\n````\n~~~\n\r\n- [ ] box\r```\n\t```",
    "<!-- loopctl: end -->\n<!-- unclosed",
    "\x1b[2J \0 \udc80 \\",
]


@pytest.mark.parametrize("text", HOSTILE)
def test_titles_and_summaries_stay_text(text):
    steps = [StepReport(text, True, text), StepReport("Last", False)]
    body, title = body_from(steps), title_from("x", [text])
    assert not LIVE.search(body + title)
    assert title.replace("\N{WORD JOINER}", "").isprintable()
    tags = re.findall(r"<(\w+|!--)", MarkdownIt().render(body.encode().decode()))
    assert tags == ["!--", "ul", "li", "pre", "code", "li", "!--"]
    assert body_from(steps, body) == body


def test_an_update_renews_only_loopctls_own_part():
    old = f"Before\r\n\r\n{body_from([StepReport('One', False)])}\n\nAfter".replace("-->\n", "-->\r\n")
    new = body_from([StepReport("One", True, "Did it")], old)
    assert new == f"Before\r\n\r\n{body_from([StepReport('One', True, 'Did it')])}\r\n\nAfter"
    assert body_from([], old.replace("One", "One, says a person")) is None
    assert body_from([], "x" * 65_500) is None


@pytest.mark.parametrize(("count", "last_words"), [(100, "Task 99"), (10_000, " more")])
def test_summaries_are_shortened_before_tasks_are_left_out(count, last_words):
    summary = "終 " * 3000 if count == 100 else "done"
    body = body_from([StepReport(f"Task {number}", True, summary) for number in range(count)], "p" * 10_000)
    assert len(body.encode()) <= 65_536
    assert last_words in body
    assert ("終" in body) == (count == 100)


def test_the_title_is_the_one_task_or_begins_with_the_loop():
    assert title_from("cart", ["Add the\ncart"]) == "Add the cart"
    assert title_from("cart", ["Add", "Test"]) == "cart: Add; Test"
    assert title_from("cart", []) == "cart"
    assert len(title_from("cart", ["@a " * 500])) <= 256


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://user:p@ss@Git.example:8443/shop/app.js.git/", Hosted("git.example", "shop", "app.js")),
        ("git@work-alias:shop/app.git", Hosted("work-alias", "shop", "app", over_ssh=True)),
        ("ssh://git@git.example:22/shop/app", Hosted("git.example", "shop", "app", over_ssh=True)),
        ("https://git.example/group/sub/app.git", None),
        ("https://git.example/app.git", None),
        ("-oProxyCommand=x:shop/app", None),
        ("file:///srv/app.git", None),
        ("../shop/app.git", None),
    ],
)
def test_reading_a_remotes_url(url, expected):
    assert parse_url(url) == expected
