import pytest
from hypothesis import given
from hypothesis import strategies as st

from loopctl.driver.reply_tags import blocked_reason, holds_promise

TAG = "<promise>ALL DONE</promise>"
PROMPT = f"Fix the tests. When every one of them is green, say {TAG} and stop.\nOr explain: <blocked>...</blocked>"


@pytest.mark.parametrize(
    ("reply", "counts"),
    [
        (TAG, True),
        ("Fixed `a` and `b`. <promise>\n ALL\tDONE </promise>.", True),
        (f"```sh\nmake\n```\n{TAG}", True),
        (f"A stray ` mark. {TAG}", True),
        (f"<promise>OTHER</promise> {TAG}", True),
        (f"{PROMPT}\n\nAll green now.\n{TAG}", True),
        ("ALL DONE", False),
        ("<promise>all done</promise>", False),
        ("<promise>ALL DONE", False),
        (f"I will say `{TAG}` later", False),
        (f"Use `` ` {TAG} ``", False),
        (f"~~~\n{TAG}\n~~~", False),
        (f"````md\n```\n{TAG}\n```\n````", False),
        (PROMPT, False),
        (f"You wrote:\n> When every one of them\tis green, say {TAG}", False),
    ],
)
def test_promises(reply, counts):
    assert holds_promise(reply, "ALL DONE", PROMPT) == counts


def test_a_promise_may_hold_code_quotes_and_the_prompt_may_be_only_the_tag():
    assert holds_promise("<promise>`make` passes</promise>", "`make` passes", "")
    assert holds_promise(TAG, "ALL DONE", f"{TAG} is how you finish")
    assert not holds_promise(f"{TAG} is how you finish", "ALL DONE", f"{TAG} is how you finish")


def test_blocked():
    assert blocked_reason("Sorry. <blocked> no\nkey </blocked>", PROMPT) == "no key"
    assert blocked_reason(PROMPT, PROMPT) == blocked_reason("`<blocked>x</blocked>`", PROMPT) == ""


@given(st.lists(st.sampled_from([TAG, "<promise>", "</promise>", "`", "```", "\n", " ", "word"])).map("".join))
def test_no_prompt_completes_itself(text):
    assert not holds_promise(text, "ALL DONE", text)
