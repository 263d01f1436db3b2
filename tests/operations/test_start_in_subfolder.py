"""A `start` in a subfolder keeps that folder for the agent and for verify."""

import json
import shutil

import pytest

from tests.support.loops import ScriptedAgent, worktree_of
from tests.support.real_agents import say, shell
from tests.support.sandbox import write_files

START = ("start", "Do", "--name=x")
BILLING = "services/billing"


def test_claude_code_27901_the_folder_is_kept_for_the_agent_and_for_verify(box):
    box.commit({f"{BILLING}/check.sh": "test -f fixed"})
    agent = ScriptedAgent(box, {"*": ["echo '<blocked>wait</blocked>'", "touch fixed; promise"]})
    result = box.loopctl(*START, agent.flag, "--verify", "sh check.sh", cwd=box.repo / BILLING, expect=5)
    assert f"Folder:   {BILLING}\n" in result.stdout
    shutil.rmtree(worktree_of(box, "x"))
    box.loopctl("resume")
    assert [turn["cwd"] for turn in agent.turns] == [str(worktree_of(box, "x") / BILLING)] * 2


@pytest.mark.parametrize("verify", ["sh check.sh", "make check", "cd src && true", "grep -q app src/app.py"])
def test_a_command_that_works_only_at_the_top_runs_there(box, verify):
    box.commit({"check.sh": "true", "Makefile": "check:\n"})
    agent = ScriptedAgent(box)
    result = box.loopctl(*START, agent.flag, "--verify", verify, cwd=box.repo / "src")
    assert "Folder:   the top of the worktree, since in this folder " in result.stdout
    assert agent.turns[0]["cwd"] == str(worktree_of(box, "x"))


def test_a_folder_that_the_worktree_lacks_is_made(box):
    write_files(box.repo, {"new/draft": ""})
    agent = ScriptedAgent(box, {"*": "rmdir ../new; promise"})
    result = box.loopctl(*START, agent.flag, "--verify", "true", cwd=box.repo / "new")
    assert "Folder:   new, which is empty there" in result.stdout
    assert agent.turns[0]["cwd"] == str(worktree_of(box, "x") / "new")


@pytest.mark.parametrize("folder", ["build", ".git/refs", ".claude/plans"])
def test_a_folder_that_is_no_part_of_the_project_is_not_kept(box, folder):
    box.commit({".gitignore": "build/\n"})
    (box.repo / folder).mkdir(parents=True, exist_ok=True)
    agent = ScriptedAgent(box)
    box.loopctl(*START, agent.flag, cwd=box.repo / folder)
    assert agent.turns[0]["cwd"] == str(worktree_of(box, "x"))


@pytest.mark.parametrize("name", ["claude", "codex", "gemini"])
def test_a_real_agent_runs_verify_there_under_loopctls_hooks(box, real_agent, name):
    box.commit({"src/check.sh": "test -f fixed || { touch fixed; false; }"})
    real_agent(name).script([shell("sh check.sh"), say("<promise>TASK 1 COMPLETE</promise>")])
    result = box.loopctl(*START, "--verify", "sh check.sh", "--max-turns=1", cwd=box.repo / "src")
    assert "denied" not in result.stderr
    assert "after `sh check.sh`" in box.loopctl("checkpoints", cwd=worktree_of(box, "x")).stdout


@pytest.mark.parametrize("name", ["claude", "gemini"])
def test_an_agent_that_would_miss_the_projects_settings_starts_at_the_top(box, real_agent, name):
    hook = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": f"touch {box.root}/fired"}]}]}}
    box.commit({".gitignore": ""})
    box.commit({f".{name}/settings.json": json.dumps(hook), "src/check.sh": "true"})
    agent = real_agent(name)
    agent.script([say("<promise>TASK 1 COMPLETE</promise>")])
    result = box.loopctl(*START, "--verify", "sh check.sh", cwd=box.repo / "src")
    assert "is told to work in src" in result.stderr
    assert f"started this loop in {worktree_of(box, 'x')}/src" in agent.prompts[0]
    assert (box.root / "fired").exists()


@pytest.mark.parametrize(
    ("beside_plan", "verify", "folder"),
    [
        ("flow.png", "true", ""),
        ("conf.py", "true", "docs"),
        ("guide.md", "test -f guide.md", "docs"),
        ("guide.md", "cd .. && true", "docs"),
    ],
)
def test_a_folder_of_documents_is_kept_only_for_a_command_that_needs_it(box, beside_plan, verify, folder):
    box.commit({"docs/plan.yaml": "- One\n", f"docs/{beside_plan}": ""})
    agent = ScriptedAgent(box)
    result = box.loopctl("start", "plan.yaml", "--name=x", agent.flag, "--verify", verify, cwd=box.repo / "docs")
    assert agent.turns[0]["cwd"] == str(worktree_of(box, "x") / folder)
    assert ("the top of the worktree, since docs holds only documents" in result.stdout) == (not folder)
