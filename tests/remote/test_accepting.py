"""No command from another machine runs before the user has accepted it, and no leave that was given there counts."""

import json

import pytest

from tests.support.clones import card_of, clone, with_remote
from tests.support.loops import ScriptedAgent, add_phases, on_terminal, only_entry, worktree_of
from tests.support.travels import EXIT_NEEDS_YOU, RemoteCopy, blocked_loop, go_on


@pytest.fixture
def remote(box):
    return with_remote(box)


def ran(box):
    """Return the names that commands have noted since this was last asked."""
    log = box.root / "ran"
    names = log.read_text().split() if log.exists() else []
    log.unlink(missing_ok=True)
    return sorted(set(names))


def noting(box, name):
    return f"echo {name} >> {box.root}/ran"


def plan_with(verify, setup, task_verify):
    tasks = [{"name": "one", "description": "One", "verify": task_verify}, {"name": "two", "description": "Two"}]
    return json.dumps({"verify": verify, "setup": setup, "tasks": tasks})


def start_plan(box, plan):
    agent = ScriptedAgent(box, {"*": "echo '<blocked>wait</blocked>'"})
    (box.root / "plan.json").write_text(plan)
    box.loopctl("start", box.root / "plan.json", "--name=auth", agent.flag, expect=EXIT_NEEDS_YOU)
    agent.script({})
    ran(box)
    return agent


def test_commands_are_shown_and_run_only_after_a_yes(box, remote):
    verify, setup = noting(box, "verify"), noting(box, "setup")
    agent = blocked_loop(box, "true", "--verify", verify, "--setup", setup)
    agent.script({})
    ran(box)
    card = card_of(box, remote, "auth")
    other = clone(box, "other", remote)

    planned = other.json("resume", "auth", "--dry-run")
    refusal = other.loopctl("resume", "auth", expect=2).stderr
    other.loopctl("resume", "auth", "--no-launch", expect=2)
    declining = on_terminal(other, "resume", "auth")
    declining.expect("Run them")
    declining.sendline("n")

    assert "--accept-commands" in declining.read() and declining.wait() == 2
    commands = {"agent": agent.flag.partition("=")[2], "setup": setup, "verify": verify}
    assert {each["purpose"]: each["command"] for each in planned["commands"]} == commands
    assert all(f"{purpose}: {text}" in refusal for purpose, text in commands.items())
    assert (ran(box), len(agent.turns), card_of(box, remote, "auth")) == ([], 1, card)
    assert other.json("status")["loops"] == [] and not worktree_of(other, "auth").exists()

    accepting = on_terminal(other, "resume", "auth")
    accepting.expect("Run them")
    accepting.sendline("y")

    assert "is done" in accepting.read()
    assert ran(box) == ["setup", "verify"]


def test_only_a_changed_command_is_asked_about_again(box, remote):
    agent = blocked_loop(box, "true", "--verify", "true first")
    other = clone(box, "other", remote)
    go_on(other, agent)
    box.loopctl("resume", "auth", expect=EXIT_NEEDS_YOU)
    other.loopctl("resume", "auth", "--verify", "true second", expect=EXIT_NEEDS_YOU)

    refusal = box.loopctl("resume", "auth", expect=2).stderr

    assert "verify: true second" in refusal and "agent:" not in refusal


def test_a_plans_commands_are_shown_too_and_flags_replace_them(box, remote):
    agent = start_plan(box, plan_with(noting(box, "verify"), noting(box, "setup"), noting(box, "task")))
    other = clone(box, "other", remote)
    refusal = other.loopctl("resume", "auth", expect=2).stderr
    assert all(noting(box, name) in refusal for name in ("verify", "setup", "task"))

    other.loopctl(
        "resume", "auth", agent.flag, "--verify", noting(box, "my-verify"), "--setup", noting(box, "my-setup")
    )

    assert ran(box) == ["my-setup", "my-verify"]


def test_a_command_that_only_the_plans_file_has_is_shown(box, remote):
    agent = start_plan(box, plan_with("true", "", "true"))
    RemoteCopy(box, remote).with_files({"plan-followed": plan_with("true", "", noting(box, "slipped-in"))})
    other = clone(box, "other", remote)

    assert "slipped-in" in other.loopctl("resume", "auth", agent.flag, expect=2).stderr
    assert ran(box) == []


def test_a_command_that_was_stored_but_never_shown_is_not_trusted_later(box, remote):
    agent = blocked_loop(box)
    command = noting(box, "slipped-in")
    RemoteCopy(box, remote).with_record(plan_commands={"verify": command})
    other = clone(box, "other", remote)
    assert command not in go_on(other, agent).stderr
    RemoteCopy(box, remote).with_record(verify=command)
    RemoteCopy(box, remote).with_card(run="another", place="elsewhere")

    assert f"verify: {command}" in other.loopctl("resume", "auth", expect=2).stderr


def test_leave_to_push_and_approvals_stay_behind(box, remote):
    add_phases(box, "fresh.yaml", documents={}, pr_url="https://example.invalid/pull/1")
    agent = ScriptedAgent(box)
    agent.resume("--pr", expect=EXIT_NEEDS_YOU)
    assert only_entry(box).record.grants.may_push
    copy = RemoteCopy(box, remote, "dark-mode")
    sent = copy.read(copy.parcel, "record.json")
    assert (sent["may_push"], sent["approved"], sent["search_path"]) == (False, "", "")
    copy.with_record(may_push=True, approved=only_entry(box).loop.step().key, reported_pr="", search_path="/nowhere")
    other = clone(box, "other", remote)

    assert "--approve" in other.loopctl("resume", "dark-mode", "--accept-commands", expect=EXIT_NEEDS_YOU).stderr

    entry = only_entry(other)
    assert entry.loop.pull_request and not entry.record.allows_push(entry.loop)
    assert agent.steps == ["challenge", "specify"]


def test_a_verify_command_that_was_dropped_elsewhere_is_asked_about(box, remote):
    verify = noting(box, "verify")
    agent = blocked_loop(box, "true", "--verify", verify)
    go_on(clone(box, "other", remote), agent, "true", "--verify", "")
    turns = len(agent.turns)

    refusal = box.loopctl("resume", "auth", expect=2)

    assert f"dropped verify: {verify}" in refusal.stderr
    assert len(agent.turns) == turns


def test_arguments_and_a_review_that_were_dropped_elsewhere_are_asked_about(box, remote):
    agent = blocked_loop(box, "true", "--review", "--", "--read-only")
    go_on(clone(box, "other", remote), agent, "true", "--no-review", "--")

    refusal = box.loopctl("resume", "auth", expect=2).stderr

    assert "dropped agent's arguments: --read-only" in refusal and "dropped review" in refusal


@pytest.mark.parametrize("has_run_since", [True, False])
@pytest.mark.parametrize("kept", ["the task's", "the plan's"])
def test_a_verify_command_is_missed_though_the_same_stands_elsewhere_in_the_plan(box, remote, kept, has_run_since):
    agent = start_plan(box, plan_with("true both", "", "true both"))
    other = clone(box, "other", remote)
    go_on(other, agent)
    edited = plan_with("", "", "true both") if kept == "the task's" else plan_with("true both", "", "")
    (other.repo / only_entry(other).record.grants.plan_file).write_text(edited)
    if has_run_since:
        go_on(other, agent)
    other.loopctl("handoff", "auth")

    assert "dropped verify: true both" in box.loopctl("resume", "auth", expect=2).stderr
