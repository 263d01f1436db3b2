import re

from tests.support.loops import ScriptedAgent, add_phases, status_of
from tests.support.tools import LOOPCTL

NASTY = "[bold]x[/] $(touch ran) `touch ran` \"q\" 'r' \x1b[2J\x07\nstatus: done"


def test_a_reader_that_goes_away_does_not_fail_the_loop(box):
    agent = ScriptedAgent(box)
    start = f'"$0" start Do "$1" --setup "until [ -e {box.root}/gone ]; do sleep 0.05; done"'
    box.run("sh", "-c", f"{start} | {{ head -n 4; exec <&-; touch {box.root}/gone; }}", LOOPCTL, agent.flag)
    assert status_of(box)["state"] == "done"


def test_text_stays_text(box):
    (box.root / "reply").write_text(f"{NASTY} <blocked>{NASTY}</blocked>")
    state = add_phases(box)
    agent = ScriptedAgent(box, {"*": f"cat {box.root}/reply"})
    results = [agent.resume(expect=5), box.loopctl("start", NASTY, "--name", "a$(b);'c", agent.flag, expect=5)]
    results += [box.loopctl(*words) for words in (["status"], ["status", "a$"], ["logs", "a$"])]
    results += [box.loopctl("set", "--loop", "dark", f"pr_url={NASTY}", expect=2)]
    assert not [result for result in results if re.search("[\x1b\x07]", result.stdout + result.stderr)]
    assert len(results[2].stdout.splitlines()) == 3
    assert "[bold]x[/] $(touch ran)" in results[2].stdout
    assert NASTY in agent.turns[1]["prompt"]
    assert "status: done" not in state.read_text()
    agent.script({})
    box.run("sh", "-c", box.json("status", "a$")["loops"][0]["next"])
    assert not list(box.root.rglob("ran"))


def test_output_that_the_locale_cannot_spell_is_escaped(box):
    add_phases(box)
    assert "\\u2500" in box.loopctl("resume", "--dry-run", env={"PYTHONIOENCODING": "latin-1"}).stdout
