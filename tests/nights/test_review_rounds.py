"""`--review`: a fresh conversation reviews the branch, and its findings become a task."""

import pytest

from tests.support.loops import COMMIT, ScriptedAgent, add_ralph, status_of
from tests.support.nights import LOOP, Interface, agents_of_steps, promise, start_arguments
from tests.support.real_agents import api_error, say

FAIL = "hand review.md 'app.py:3 divides by zero\nVERDICT: FAIL'; promise"
PASS = "echo 'All is well.'; echo 'VERDICT: PASS'; promise"


def titles(box):
    return [step["title"] for step in status_of(box, LOOP)["steps"]]


def test_findings_become_a_verified_task_and_are_reviewed_again(box):
    agent = ScriptedAgent(box, {"*": COMMIT, "task:3": FAIL, "task:5": PASS})

    result = box.loopctl(*start_arguments(box, "--review", agent.flag, "--verify", "true", tasks=["Add it", "Test it"]))

    assert titles(box)[2:] == ["Review the branch", "Fix what the review found", "Review the branch, round 2"]
    review, fix, second_review = (turn["prompt"] for turn in agent.turns[2:])
    assert "### Task 1: Add it" in review
    assert "where the branch began" in review
    assert "app.py:3 divides by zero" in fix
    assert "app.py:3 divides by zero" in second_review
    assert (result.stderr.count("Verifying"), "Warning" in result.stderr) == (5, False)
    assert "and the review passed" in result.stdout
    assert "Review:     PASS in round 2\n" in box.loopctl("status", LOOP).stdout
    box.loopctl("merge", LOOP, "--squash", "--yes")
    assert box.git("log", "-1", "--format=%s") == "night: Add it, and 1 more"


def test_a_task_that_runs_again_is_reviewed_again(box):
    agent = ScriptedAgent(box, {"*": COMMIT, "task:2": PASS, "task:3": PASS})
    box.loopctl(*start_arguments(box, agent.flag, "--review", tasks=["One"]))
    box.loopctl("resume", LOOP, "--reopen", "--from-task", "1")
    assert agent.steps == ["task:1", "task:2", "task:1", "task:3"]
    assert not status_of(box, LOOP)["review"]["outdated"]


def test_a_reviewer_that_breaks_the_work_does_not_pass_it(box):
    agent = ScriptedAgent(box, {"task:2": [f"touch broken; {PASS}", f"rm broken; {PASS}"]})
    box.loopctl(*start_arguments(box, agent.flag, "--review", "--verify", "test ! -e broken", tasks=["One"]))
    assert agent.steps == ["task:1", "task:2", "task:2"]


def test_with_fallbacks_the_loops_own_agent_stands_in_for_a_limited_reviewer(box, real_agent):
    real_agent("claude").script(lambda prompt: say(f"VERDICT: PASS\n{promise(prompt).text}"))
    real_agent("codex").script([api_error("usage_limit")])
    box.loopctl(*start_arguments(box, "--review", "codex", "--fallback", "codex", tasks=["One"]))
    assert agents_of_steps(status_of(box, LOOP)) == [["claude"], ["claude"]]


def test_after_three_failed_rounds_the_person_decides(box):
    agent = ScriptedAgent(box, {"*": COMMIT, "task:2": FAIL, "task:4": FAIL, "task:6": FAIL})

    box.loopctl(*start_arguments(box, agent.flag, "--review", tasks=["One"]), expect=5)

    status = status_of(box, LOOP)
    assert (status["state"], status["why"]) == ("needs you", "the review still fails after 3 rounds")
    assert (status["review"]["verdict"], status["review"]["round"], len(agent.turns)) == ("FAIL", 3, 6)
    assert "The review found:\n  | app.py:3 divides by zero" in box.loopctl("status", LOOP).stdout
    box.loopctl("resume", "--no-review")
    assert len(agent.turns) == 7
    assert "FAIL in round 3, before the latest task" in box.loopctl("status", LOOP).stdout


def test_a_review_without_a_verdict_is_asked_for_one(box):
    agent = ScriptedAgent(box, {"task:2": ["echo 'Looks fine'; promise", PASS]})
    box.loopctl(*start_arguments(box, agent.flag, "--review", tasks=["One"]))
    assert "no clear verdict" in agent.turns[-1]["prompt"]


def test_a_finished_loop_can_be_reviewed_and_a_follow_up_is_reviewed_too(box):
    agent = ScriptedAgent(box, {"*": COMMIT, "task:2": PASS, "task:4": PASS})
    box.loopctl(*start_arguments(box, agent.flag, tasks=["One"]))
    box.loopctl("resume", "--review", LOOP)
    box.loopctl("resume", LOOP, "--review", expect=3)
    box.loopctl("resume", LOOP, "-m", "Rename it")
    assert titles(box) == ["One", "Review the branch", "Rename it", "Review the branch"]


def test_a_task_added_to_the_plan_during_the_review_is_reviewed_too(box):
    add = f"echo '- [ ] Late' >> {box.root}/night.md"
    agent = ScriptedAgent(box, {"*": COMMIT, "task:2": f"{add}; {PASS}", "task:4": PASS})
    box.loopctl(*start_arguments(box, agent.flag, "--review", tasks=["One"]))
    assert titles(box) == ["One", "Review the branch", "Late", "Review the branch"]


def test_only_a_loop_of_tasks_takes_it(box):
    add_ralph(box.repo)
    flag = ScriptedAgent(box).flag
    assert "--review is for a loop of tasks" in box.loopctl("resume", flag, "--review", expect=2).stderr
    assert "--review is for a loop of tasks" in box.loopctl("start", "--phases", "Idea", "--review", expect=2).stderr


@pytest.mark.parametrize(("mode", "reviewer"), [("headless", "codex"), ("interface", "codex"), ("interface", "claude")])
def test_the_reviewer_has_a_conversation_of_its_own(box, real_agent, mode, reviewer):
    verdicts = ["app.py:3 divides by zero\nVERDICT: FAIL", "VERDICT: PASS"]
    were_fresh = []

    def model(prompt):
        were_fresh.append(prompt == prompt.latest)
        is_review = "REVIEW COMPLETE" in promise(prompt).text
        return say(f"{verdicts.pop(0)}\n{promise(prompt).text}") if is_review else promise(prompt)

    for name in {"claude", reviewer}:
        real_agent(name).script(model)
    flags = ("--review", reviewer, *["--headless"] * (mode == "headless"))
    with Interface(box, *start_arguments(box, *flags, tasks=["One"])) as terminal:
        terminal.until(lambda: not verdicts and status_of(box)["state"] == "done")
    assert agents_of_steps(status_of(box, LOOP)) == [["claude"], [reviewer], ["claude"], [reviewer]]
    assert were_fresh == [True] * 4
