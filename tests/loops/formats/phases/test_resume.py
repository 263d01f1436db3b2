"""`resume` on buidl loops."""

import json
import shutil

import pytest

from tests.support.loops import SPEC, ScriptedAgent, add_phases, phases_worktree, session_folder, status_of
from tests.support.sandbox import read_tree, write_files

REPORT = """\
Loop Resume
───────────
Session:      dark-mode
Status:       building
Phase:        build
Cycle:        1 / 3
Worktree:     .claude/worktrees/loop-dark-mode
Branch:       loop/dark-mode
PR:           not created yet
Tokens used:  48210
Checkpoint:   found

Resuming from: Build, step 2 of 3: ui-dev
"""
NOTES = "# Checkpoint\n- [x] challenge\n- [ ] build\n\n## Key Decisions\nUse CSS variables\n"
FAIL = "hand review.md 'The toggle is unlabelled\n**VERDICT: FAIL**'; promise"
PASS = "echo 'VERDICT: PASS'; promise"


def test_a_deleted_worktree_comes_back_and_the_cycles_finish(box):
    path = add_phases(box, documents=SPEC | {"checkpoint.md": NOTES, "agents/ui-dev.md": "You love contrast."})
    worktree, before = phases_worktree(box), path.read_text().splitlines()
    box.commit({"theme.css": "dark"}, "Add the theme", cwd=worktree)
    write_files(worktree, {"staged.js": "staged"})
    box.git("add", "staged.js", cwd=worktree)
    shutil.rmtree(worktree)
    agent = ScriptedAgent(box, {"review": [FAIL, PASS], "build:ui-dev": "hand checkpoint.md 'No flash'; promise"})

    assert agent.resume(cwd=box.repo / "src").stdout.startswith(REPORT)

    assert box.git("status", "--porcelain", cwd=worktree) == "A  staged.js"
    assert box.git("log", "-1", "--format=%s", cwd=worktree) == "Add the theme"
    builders = ["build:theme-dev", "build:ui-dev", "build:docs-dev"]
    assert agent.steps == [*builders[1:], "review", *builders, "review"]
    assert {turn["cwd"] for turn in agent.turns} == {str(worktree)}
    first, second_cycle = agent.turns[0]["prompt"], agent.turns[3]["prompt"]
    assert all(text in first for text in ("CSS variables", "You love contrast.", "A  staged.js", "Add the theme"))
    assert "The toggle is unlabelled" in second_cycle
    changed = [new for old, new in zip(before, path.read_text().splitlines(), strict=True) if old != new]
    assert [line for line in changed if not line.startswith("started_at: 20")] == [
        *("status: done", "cycle: 2", "current_phase: done", "  ui-dev: done", "  docs-dev: done", "current_step: 3")
    ]
    notes = (session_folder(box) / "checkpoint.md").read_text()
    assert all(text in notes for text in ("Use CSS variables", "No flash", "- [x] build"))
    assert notes.count("Next action") == 1
    assert "VERDICT: PASS" in (session_folder(box) / "reviews/cycle-2.md").read_text()


def test_from_challenge_the_spec_waits_for_approval(box):
    add_phases(box, "fresh.yaml", documents={"context.md": "stale"})
    agent = ScriptedAgent(box)
    assert "--approve" in agent.resume("--approve", expect=5).stderr
    assert agent.steps == ["challenge", "specify"]
    assert (status_of(box)["state"], status_of(box)["next"]) == ("needs you", "loopctl resume dark-mode --approve")
    assert "Execution restarted" not in agent.resume(expect=5).stdout
    agent.resume("--approve")
    assert agent.steps == ["challenge", "specify", "explore", "build:loop-builder", "review"]
    documents = {name: data for name, (data, _) in read_tree(session_folder(box)).items()}
    assert documents["challenge.md"] == b"Q: for whom? A: everyone\n"
    assert (documents["spec/design.md"], documents["context.md"]) == (b"D\n", b"The code is small\n")


def test_specify_asks_only_for_what_is_missing_and_insists_on_it(box):
    add_phases(box, "fresh.yaml", documents={"challenge.md": "answers", "spec/requirements.md": "mine"})
    agent = ScriptedAgent(box, {"specify": ["hand design.md D; promise", "hand tasks.md T; promise"]})
    agent.resume(expect=5)
    assert agent.steps == ["specify", "specify"]
    assert "The outbox lacks tasks.md" in agent.turns[1]["prompt"]
    assert [path.read_text() for path in sorted(session_folder(box).glob("spec/*"))] == ["D\n", "mine", "T\n"]


def test_drafts_in_the_outbox_survive_a_reboot(box):
    add_phases(box, "fresh.yaml", documents={"challenge.md": "a", "checkpoint.md": "- [x] challenge"})
    agent = ScriptedAgent(
        box, {"specify": ["hand design.md D; hang draft", "hand requirements.md R; hand tasks.md T; promise"]}
    )
    driver = agent.resume_until("draft")
    driver.terminate()
    driver.wait()
    shutil.rmtree(next((box.root / "tmp").glob("loopctl-*")))
    agent.resume(expect=5)
    assert (session_folder(box) / "spec/design.md").read_text() == "D\n"


def test_an_old_pass_and_a_review_without_a_verdict_do_not_count(box):
    old = {"reviews/cycle-3.md": "VERDICT: PASS\n"}
    path = add_phases(box, documents=SPEC | old, status="reviewing", current_phase="review", cycle=3)
    agent = ScriptedAgent(box, {"review": ["echo Looks fine; promise", FAIL, PASS]})
    agent.resume(expect=5)
    assert agent.steps == ["review", "review"]
    assert path.read_text().startswith("status: failed\n")
    assert (session_folder(box) / "reviews/cycle-3.md.1").read_text() == "VERDICT: PASS\n"
    agent.resume("--reopen")
    assert "cycle: 4\nmax_cycles: 4\n" in path.read_text()
    assert agent.steps[2:] == ["build:theme-dev", "build:ui-dev", "build:docs-dev", "review"]


@pytest.mark.parametrize(
    ("values", "status", "reopens"),
    [
        ({"status": "done", "current_phase": "wrapped_up"}, "done", False),
        ({"status": "done", "current_phase": "timed_out"}, "timed_out", True),
        ({"status": "Done. # merged", "current_phase": "wrapped_up"}, "done", False),
        ({"status": "Cancelled"}, "cancelled", True),
        ({"status": "failed", "current_phase": "failed"}, "failed", True),
    ],
)
def test_a_terminal_status_is_refused_and_reopens_in_build(box, values, status, reopens):
    path = add_phases(box, **values)
    before = path.read_bytes()
    message = box.loopctl("resume", expect=3).stderr
    assert all(text in message for text in (f"status {status}", "loopctl start", "loopctl clean"))
    assert (("--reopen" in message), path.read_bytes()) == (reopens, before)
    result = box.loopctl("resume", "--reopen", "--no-launch", expect=0 if reopens else 3)
    assert ("Resuming from: Build, step 2" in result.stdout) == reopens


def test_a_deployment_needs_a_passed_audit_and_approval_each_time_it_is_cut_off(box):
    path = add_phases(box, "opnet-sub-phase.yaml", status="auditing", current_phase="auditing")
    deploy = ["kill -9 $$", "echo Deployed", "hand deployment_address 'bc1 $(x)\nstatus: done'; promise"]
    agent = ScriptedAgent(
        box, {"build:opnet-auditor": "hand audit_verdict PASS; promise", "build:opnet-deployer": deploy}
    )
    box.loopctl("config", "backoff_seconds", "0")
    agent.resume(expect=5)
    assert agent.steps == ["build:opnet-auditor", "build:opnet-adversarial-auditor"]
    for _ in deploy[1:]:
        assert "may have deployed" in agent.resume("--approve", expect=5).stderr
    agent.resume("--approve")
    assert agent.steps[2:] == [
        *["build:opnet-deployer"] * 3,
        "build:opnet-e2e-tester",
        "build:opnet-adversarial-tester",
        "review",
    ]
    assert "\ndeployment_address: bc1 $(x) status: done\n" in path.read_text()


def test_nothing_is_deployed_after_a_failed_audit(box):
    add_phases(box, "opnet-sub-phase.yaml", status="auditing", current_phase="auditing")
    agent = ScriptedAgent(
        box, {"build:opnet-auditor": "echo 'VERDICT: FAIL'; promise", "build": "hand audit_verdict PASS; promise"}
    )
    agent.resume()
    assert agent.steps == ["build:opnet-auditor", "build:opnet-adversarial-auditor", "review"]
    assert "did not run: opnet-deployer" in agent.turns[-1]["prompt"]


def test_pushing_needs_pr_which_is_remembered(box):
    path = add_phases(box)
    assert "Push nothing" in box.loopctl("resume", "--no-launch").stdout
    box.loopctl("resume", "--no-launch", "--pr")
    agent = ScriptedAgent(box, {"build:docs-dev": "hand pr_url https://example.invalid/pull/7; promise"})
    agent.resume()
    assert ["open a pull request" in turn["prompt"] for turn in agent.turns] == [False, True, False]
    assert "Review the pull request https://example.invalid/pull/7" in agent.turns[-1]["prompt"]
    assert "\npr_url: https://example.invalid/pull/7\n" in path.read_text()


def test_build_without_a_spec_goes_back_to_specify(box):
    add_phases(box, documents={})
    shutil.rmtree(session_folder(box))
    result = box.loopctl("resume", "--no-launch")
    assert "making it anew" in result.stderr
    assert "Resuming from: Specify" in result.stdout
    assert session_folder(box).is_dir()


def test_worktree_and_branch_gone(box):
    path = add_phases(box, worktree=False)
    before = path.read_bytes()
    message = box.loopctl("resume", "--no-launch", expect=1).stderr
    assert "Worktree and branch are gone" in message
    assert "loopctl start" in message
    assert path.read_bytes() == before


def test_the_agent_never_runs_on_the_main_checkout_through_a_plain_folder(box):
    add_phases(box, worktree=False)
    box.git("branch", "loop/dark-mode")
    phases_worktree(box).mkdir(parents=True)
    ScriptedAgent(box, {"build": "git commit -q --allow-empty -m built; promise"}).resume()
    assert (box.git("rev-list", "--count", "main"), box.git("rev-list", "--count", "loop/dark-mode")) == ("1", "3")


@pytest.mark.parametrize("place", ["../elsewhere", ".git/hooks/x"])
def test_a_strange_worktree_path_gives_way_to_the_default(box, place):
    path = add_phases(box, worktree=False, worktree_path=place)
    box.git("branch", "loop/dark-mode")
    assert "no worktree that this clone knows" in box.loopctl("resume", "--no-launch").stderr
    assert not (box.repo / place).exists()
    assert "worktree_path: .claude/worktrees/loop-dark-mode\n" in path.read_text()


def test_a_moved_worktree_is_followed(box):
    path = add_phases(box)
    moved = phases_worktree(box).rename(phases_worktree(box).with_name("moved"))
    agent = ScriptedAgent(box)
    agent.resume()
    assert agent.turns[0]["cwd"] == str(moved)
    assert "worktree_path: .claude/worktrees/moved\n" in path.read_text()


def test_names_and_links_lead_nowhere_else(box):
    add_phases(box, session_name="../../x")
    assert "state.yaml:2: `session_name`" in box.loopctl("resume", "--no-launch", expect=1).stderr
    add_phases(box)
    (session_folder(box) / "context.md").symlink_to(box.home / ".gitconfig")
    result = box.loopctl("resume", "--no-launch", expect=1)
    assert "leads outside" in result.stderr
    assert "example.invalid" not in result.stdout


def test_a_dry_run_changes_nothing_and_needs_no_agent(box):
    add_phases(box)
    shutil.rmtree(phases_worktree(box))
    before = read_tree(box.root, skip=())
    assert "Would repair .claude/worktrees/loop-dark-mode" in box.loopctl("resume", "--dry-run").stdout
    reply = json.loads(box.loopctl("resume", "--dry-run", "--json").stdout)
    assert (reply["report"]["cycle"], reply["actions"][-1]) == (1, "launch Claude Code")
    assert read_tree(box.root, skip=()) == before


@pytest.mark.parametrize("url", ["none, as I may not push", "https://example.invalid/pull/1"])
def test_an_agent_cannot_give_itself_leave_to_push(box, url):
    add_phases(box)
    agent = ScriptedAgent(box, {"build:ui-dev": f"hand pr_url '{url}'; promise"})
    agent.resume()
    assert all("Push nothing" in turn["prompt"] for turn in agent.turns)
    assert status_of(box)["pr_url"] == (url if url.startswith("https") else None)


def test_a_long_document_is_given_whole_in_the_outbox_and_not_filed_back(box):
    add_phases(box, documents=SPEC | {"spec/design.md": f"{'x' * 9000} the middle {'x' * 9000}"})
    agent = ScriptedAgent(box, {"build": """grep -q middle "$(find "$LOOPCTL_OUTBOX" -name design.md)" && promise"""})
    agent.resume()
    assert "read all of it in" in agent.turns[0]["prompt"]
    assert not (session_folder(box) / "artifacts").exists()
