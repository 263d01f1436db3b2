"""Each sets a sandbox up, and says what to run in it and what must hold however that run ends."""

import json
import shutil
from dataclasses import dataclass, replace

from tests.support.loops import SESSION_ID, add_phases, add_session, phases_worktree
from tests.support.sandbox import read_tree, write_files
from tests.support.uncommitted_work import agent_runs, cli, cli_json, destroy, make_work, state_of

AGENT = """sh -c 'echo $LOOPCTL_STEP >> "$0"; echo x > "$LOOPCTL_STEP.out" &&
    printf "VERDICT: PASS\\n<promise>%s</promise>" "$LOOPCTL_PROMISE"' """
FOREIGN_SETTINGS = '{"model": "opus", "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "mine"}]}]}}\n'
FOREIGN_HOOK = "#!/bin/sh\necho mine\n"


@dataclass
class Scenario:
    arguments: tuple
    after_fault: object = lambda: None
    """Asserts what is special to the scenario; may return something for `after_rerun`."""
    after_rerun: object = lambda seen: None
    rerun_codes: tuple = (0,)
    leaving_branches: tuple = ()


def worked_in(box):
    make_work(box, worktree := box.add_worktree())
    return worktree


def is_saved(box, content):
    """Whether some checkpoint holds a file with this content."""
    return box.git("hash-object", "--stdin", input=content) in box.git("rev-list", "--objects", "--glob=refs/loopctl/*")


def checkpoint(box, log):
    worktree = worked_in(box)
    cli(box, "checkpoint", cwd=worktree)
    add_phases(box, worktree=False, worktree_path=worktree, worktree_branch="loop/work")
    write_files(worktree, {"later": "newest work"})
    box.git("add", "unstaged", cwd=worktree)
    before, index = state_of(box, worktree), box.repo / ".git/worktrees/loop-work/index"
    staged = index.read_bytes()

    def untouched():
        assert (state_of(box, worktree), index.read_bytes()) == (before, staged)

    def restores(seen):
        destroy(box, worktree)
        shutil.rmtree(box.repo / ".claude/loop")
        cli(box, "resume", "dark-mode", "--dry-run")
        cli(box, "recover", worktree)
        assert state_of(box, worktree) == before

    return Scenario(("-C", worktree, "checkpoint"), untouched, restores)


def recovery(lose):
    def scenario(box, log):
        worktree = worked_in(box)
        cli(box, "checkpoint", cwd=worktree)
        before = state_of(box, worktree)
        lose(box, worktree)

        def all_is_back(seen):
            assert state_of(box, worktree) == before

        return Scenario(("recover", worktree), after_rerun=all_is_back)

    return scenario


def restore(box, log):
    worktree = worked_in(box)
    saved, before = cli_json(box, "checkpoint", cwd=worktree), state_of(box, worktree)
    box.git("reset", "-q", "--hard", cwd=worktree)
    write_files(worktree, newer := {"both": "a newer edit", "fresh/file": "a newer file"})

    def newer_work_survives(seen=None):
        for name, content in newer.items():
            assert read_tree(worktree).get(name, [b""])[0] == content.encode() or is_saved(box, content)

    def restored(seen):
        newer_work_survives()
        assert state_of(box, worktree) == before

    return Scenario(("-C", worktree, "restore", saved["id"]), newer_work_survives, restored)


def undo(box, log):
    worktree = worked_in(box)
    before = read_tree(worktree)
    agent_runs(box, worktree, "git reset -q --hard; git clean -qfd")
    write_files(worktree, {"fresh/file": "a newer file"})

    def all_is_there(seen):
        assert read_tree(worktree) == before | {"fresh/file": (b"a newer file", False)}

    return Scenario(("-C", worktree, "undo", "--yes"), after_rerun=all_is_there)


def recover_half_deleted(box, log):
    worktree = worked_in(box)
    box.commit({f"many/{number}": str(number) for number in range(25)}, cwd=worktree)
    write_files(worktree, {"many/0": "edited", "many/new": "new"})
    cli(box, "checkpoint", cwd=worktree)
    before = read_tree(worktree)
    shutil.rmtree(worktree / "many")
    cli(box, "checkpoint", cwd=worktree)

    def all_is_back(seen):
        assert read_tree(worktree) == before

    return Scenario(("recover", worktree), after_rerun=all_is_back)


def recover_submodule(box, log):
    box.git("clone", "-q", box.repo, box.root / "library")
    box.git("submodule", "-q", "add", box.root / "library", "lib")
    box.git("commit", "-qm", "library")
    worktree = box.add_worktree()
    box.git("submodule", "-q", "update", "--init", cwd=worktree)
    box.commit({"unpushed": "commit"}, cwd=worktree / "lib")
    write_files(worktree / "lib", {"README.md": "edited", "staged": "staged"})
    box.git("add", "staged", cwd=worktree / "lib")
    cli(box, "checkpoint", cwd=worktree)
    before = state_of(box, worktree / "lib")
    destroy(box, worktree)

    def all_is_back(seen):
        assert state_of(box, worktree / "lib") == before

    return Scenario(("recover", worktree), after_rerun=all_is_back)


def resume_tasks(box, log):
    path = add_session(box, task_fields={2: {"status": "complete"}})

    def completed():
        log.write_text("")
        tasks = json.loads(path.read_text())["tasks"]
        return {f"task:{number}" for number, task in enumerate(tasks, 1) if task["status"] == "complete"}

    def none_ran_again(seen):
        assert not seen & set(log.read_text().split())
        assert json.loads(path.read_text())["status"] == "completed"

    return Scenario(("resume", f"--agent-cmd={AGENT}{log}"), completed, none_ran_again, rerun_codes=(0, 3))


def resume_lost_phases(box, log):
    path = add_phases(box, status="reviewing", current_phase="review")
    write_files(worktree := phases_worktree(box), {"half.txt": "half"})
    cli(box, "checkpoint", cwd=worktree)
    shutil.rmtree(box.repo / ".claude")

    def done(seen):
        assert path.read_text().startswith("status: done")

    return Scenario(("resume", "dark-mode", f"--agent-cmd={AGENT}{log}"), after_rerun=done, rerun_codes=(0, 3))


def tell(box, log):
    add_session(box)
    cli(box, "tell", SESSION_ID, "An earlier message")
    box.loopctl("resume", "--agent-cmd=echo '<blocked>Which port?</blocked>'", expect=5)

    def messages():
        [loop] = cli_json(box, "status")["loops"]
        return loop["state"], [(message["text"], message["question"]) for message in loop["messages"]]

    def earlier_one_stays():
        assert messages()[1][0] == ("An earlier message", None)

    def answered_once(seen):
        assert messages() == ("queued", [("An earlier message", None), ("8080", "Which port?")])

    return Scenario(("tell", SESSION_ID, "8080"), earlier_one_stays, answered_once)


def resume_with_follow_up(box, log):
    path = add_session(box, status="completed", tasks=[{"name": "One", "status": "complete"}])

    def ran_as_one_task(seen):
        tasks = json.loads(path.read_text())["tasks"]
        assert [(task["name"], task["status"]) for task in tasks] == [("One", "complete"), ("More", "complete")]
        assert cli_json(box, "status")["loops"][0]["messages"] == []

    arguments = ("resume", "-m", "More", f"--agent-cmd={AGENT}{log}")
    return Scenario(arguments, after_rerun=ran_as_one_task, rerun_codes=(0, 3))


def with_foreign_hooks(box):
    write_files(box.repo, {".claude/settings.local.json": FOREIGN_SETTINGS, ".git/hooks/post-checkout": FOREIGN_HOOK})
    (box.repo / ".git/hooks/post-checkout").chmod(0o755)
    settings, git_files = box.repo / ".claude/settings.local.json", ("config", "info/exclude", "hooks/post-checkout")
    before = [(box.repo / ".git" / name).read_bytes() for name in git_files]

    def theirs_still_work():
        assert json.loads(settings.read_text())["hooks"]["Stop"][0]["hooks"][0]["command"] == "mine"
        assert box.run(box.repo / ".git/hooks/post-checkout", "a", "b", "0").stdout == "mine\n"

    def as_before(seen):
        assert settings.read_text() == FOREIGN_SETTINGS
        assert [(box.repo / ".git" / name).read_bytes() for name in git_files] == before

    return theirs_still_work, as_before


def install_hooks(box, log):
    theirs_still_work, as_before = with_foreign_hooks(box)

    def installed(seen):
        assert "agent-hook" in (box.repo / ".claude/settings.local.json").read_text()
        assert "loopctl" in (box.repo / ".git/hooks/post-checkout").read_text()
        theirs_still_work()
        cli(box, "uninstall-hooks")
        as_before(seen)

    return Scenario(("install-hooks",), theirs_still_work, installed)


def uninstall_hooks(box, log):
    theirs_still_work, as_before = with_foreign_hooks(box)
    cli(box, "install-hooks")
    return Scenario(("uninstall-hooks",), theirs_still_work, as_before)


def clean(box, log):
    add_phases(box, status="done")
    make_work(box, worktree := phases_worktree(box))
    before = state_of(box, worktree)
    box.git("branch", "loop/merged")

    def recoverable(seen):
        assert not worktree.exists()
        assert cli_json(box, "status")["loops"] == []
        assert list((box.repo / ".git/loopctl/archive").glob("*/state*"))
        cli(box, "recover", worktree)
        assert state_of(box, worktree) == before

    return Scenario(("clean", "--yes"), after_rerun=recoverable, leaving_branches=("loop/merged",))


def start(*what, cleans_first):
    def scenario(box, log):
        # `clean` takes a merged branch anyway, so this one's base is not merged.
        base = box.git("commit-tree", "-p", "HEAD", "-m", "unmerged", "HEAD^{tree}")
        box.git("branch", "other", base)

        def resume_or_clean():
            if any(loop["state"] != "ended" for loop in cli_json(box, "status")["loops"]):
                cli(box, "resume", "new", "--no-launch")  # It had got as far as the state, so the loop exists.
            elif cleans_first:
                cli(box, "clean", "--yes")
                assert box.git("branch", "--list", "loop/*") == ""
                assert read_tree(box.repo / ".claude") == {}
                assert not list(box.repo.glob(".claude/worktrees/*")) + list(box.repo.glob(".git/worktrees/loop*"))
                assert cli(box, "clean", "--dry-run").stdout == "Nothing to clean\n"

        def can_be_resumed(seen):
            assert [loop["id"] for loop in cli_json(box, "status")["loops"]] == ["new"]
            assert not list(box.repo.glob(".git/worktrees/loopctl-tmp-*"))
            assert not list(box.repo.glob(".git/loopctl/starts/[!.]*"))
            assert "Add dark mode" in cli(box, "resume", "new", "--no-launch").stdout

        # The second run refuses the name if the first had made the loop.
        arguments = ("start", *what, "--name=new", "--base=other", "--no-launch")
        return Scenario(arguments, resume_or_clean, can_be_resumed, rerun_codes=(0, 1))

    return scenario


def start_with_changes(box, log):
    box.commit({".gitignore": ".claude/\nnotes/\n"})
    write_files(box.repo, {"notes/design.md": "ignored"})
    scenario = start("Add dark mode as in notes/design.md", "--with-changes", cleans_first=False)(box, log)

    def all_came_along(seen):
        scenario.after_rerun(seen)
        assert read_tree(box.repo / ".claude/worktrees/loop-new") == read_tree(box.repo, skip=(".git", ".claude"))

    return replace(scenario, after_rerun=all_came_along)


def begin_after(box, log):
    write_files(box.repo, {"design.md": "lent"})
    cli(box, "start", "Write design.md", "--name=first", "--no-launch")
    cli(box, "start", "Follow design.md", "--name=next", "--after=first", "--no-launch")
    box.commit({"design.md": "written"}, cwd=box.repo / ".claude/worktrees/loop-first")
    cli(box, "resume", "first", f"--agent-cmd={AGENT}{log}")
    cli(box, "start", "Commit what is left", "--name=other", "--after=first", "--no-launch")

    def has_the_work(seen):
        assert box.git("rev-parse", "loop/next") == box.git("rev-parse", "loop/first")
        assert box.git("status", "--porcelain", cwd=box.repo / ".claude/worktrees/loop-next") == ""

    return Scenario(("resume", "next", "--no-launch"), after_rerun=has_the_work, leaving_branches=("loop/next",))


SCENARIOS = {
    "start tasks": start("Add dark mode", cleans_first=False),
    "start phases, then clean": start("--phases", "Add dark mode", cleans_first=True),
    "start with changes": start_with_changes,
    "begin after another loop": begin_after,
    "checkpoint": checkpoint,
    "recover deleted": recovery(lambda box, worktree: shutil.rmtree(worktree)),
    "recover destroyed": recovery(destroy),
    "recover unlisted": recovery(lambda box, worktree: shutil.rmtree(box.repo / ".git/worktrees/loop-work")),
    "recover half-deleted": recover_half_deleted,
    "recover submodule": recover_submodule,
    "restore": restore,
    "undo": undo,
    "resume tasks": resume_tasks,
    "resume lost phases": resume_lost_phases,
    "resume with follow-up": resume_with_follow_up,
    "tell": tell,
    "install-hooks": install_hooks,
    "uninstall-hooks": uninstall_hooks,
    "clean": clean,
}
