"""Uncommitted and ignored files that the work cites are lent to the new worktree."""

import os
import shutil
from functools import partial

import pytest

from loopctl.checkpoints.save.unsaved_files import unsaved_files
from loopctl.config import Config
from loopctl.driver.event_listener import Listener
from loopctl.driver.lending import lend_what_plan_cites
from loopctl.driver.run import Run
from loopctl.loops.live_plan.copies import Copy, keep_copy
from loopctl.worktrees.furnish.citations import Citing, cited_paths
from loopctl.worktrees.furnish.file_kinds import has_secret_name
from tests.support.loops import ScriptedAgent, only_entry, worktree_of
from tests.support.sandbox import read_tree, write_files
from tests.support.uncommitted_work import destroy, repo_of


def start(box, what, *arguments, **options):
    result = box.loopctl("start", what, "--name=x", "--no-launch", *arguments, **options)
    return result.stdout + result.stderr


def extra_files(box):
    return set(read_tree(worktree_of(box, "x"))) - set(box.git("ls-tree", "-r", "--name-only", "loop/x").split("\n"))


@pytest.mark.parametrize(
    ("text", "path"),
    [
        ("Follow docs/design.md.", "docs/design.md"),
        ("Follow **docs/design.md**, please", "docs/design.md"),
        ("Follow _design.md_.", "design.md"),
        ("See @NOTES", "NOTES"),
        ("See `my notes/a b.md`", "my notes/a b.md"),
        ("[it](docs/a%20b.md#part)", "docs/a b.md"),
        ('[it](<docs/a b.md> "title")', "docs/a b.md"),
        ("#[[file:api.yaml]]", "api.yaml"),
        ("at src/app.py:12-20", "src/app.py"),
        ("tests/test_a.py::test_b", "tests/test_a.py"),
        ("Edit app/[id]/page.tsx now", "app/[id]/page.tsx"),
        ("Fill pkg/__init__.py", "pkg/__init__.py"),
        ("(see docs/é.md)", "docs/é.md"),
        ("--config=local.toml", "local.toml"),
    ],
)
def test_spellings(text, path):
    assert path in cited_paths(Citing(text, ("",)))


def test_plain_words_and_addresses_cite_nothing():
    assert cited_paths(Citing("Add a test. Then build... it, as on https://example.invalid/a", ("",))) == []


def test_openspec_schemas_6_the_agent_can_read_the_uncommitted_and_ignored_files_that_the_plan_cites(box):
    box.commit({".gitignore": ".claude/\nscratch/\n"})
    plan = "- [ ] Build it as [designed](design.md), with `scratch/api.md` and @README.md\n"
    files = {
        "plans/design.md": "See ../more.md\n",
        "more.md": "more\n",
        "scratch/api.md": "api\n",
        "README.md": "new\n",
    }
    write_files(box.repo, {"plans/x.md": plan, "other.txt": "", **files})
    before = read_tree(box.repo)
    agent = ScriptedAgent(box, {"*": f'cat {" ".join(files)} > "$FLAGS/read"; promise'})
    result = box.loopctl("start", "plans/x.md", "--name=x", agent.flag)

    assert (agent.folder / "read").read_text() == "".join(files.values())
    assert "Lent:     README.md, more.md, plans/design.md, scratch/api.md" in result.stdout
    assert "Left behind: 1 uncommitted file; --with-changes" in result.stderr
    assert "other.txt" not in extra_files(box)
    assert "out of your commits" in agent.turns[0]["prompt"]
    assert "There is uncommitted work" not in result.stderr
    assert before.items() <= read_tree(box.repo).items()


def test_a_lent_file_that_the_agent_changed_is_uncommitted_work(box):
    write_files(box.repo, {"a.md": "a"})
    agent = ScriptedAgent(box, {"*": "echo b >> a.md; promise"})
    assert "There is uncommitted work" in box.loopctl("start", "Extend a.md", agent.flag).stderr


def test_a_dry_run_says_the_same_and_writes_nothing(box):
    write_files(box.repo, {"a.md": "a", "b.md": "b", ".env": "KEY=1"})
    before = read_tree(box.repo, skip=())
    dry = box.loopctl("start", "Use a.md and .env", "--name=x", "--dry-run")
    box.loopctl("start", "Use a.md and .env", "--with-changes", "--dry-run")
    assert read_tree(box.repo, skip=()) == before
    real = box.loopctl("start", "Use a.md and .env", "--name=x", "--no-launch")
    assert dry.stderr == real.stderr[: len(dry.stderr)]
    assert "Lent:     a.md\n" in dry.stdout
    assert "not lent: .env (looks like a secret; .worktreeinclude" in dry.stderr
    assert extra_files(box) == {"a.md"}


def test_commands_and_absolute_paths_cite_too_and_from_a_linked_worktree(box):
    box.git("worktree", "add", "-q", mine := box.root / "mine")
    write_files(mine, {"src/check": "true", "src/prepare.sh": "true", "a.md": "mine"})
    write_files(box.repo, {"a.md": "main's", "b.md": ""})
    (box.root / "alias").symlink_to(mine)
    commands = ("--verify", "sh check", "--setup", "sh ./prepare.sh")
    start(box, f"Read {box.root}/alias/a.md and {box.repo}/b.md", *commands, cwd=mine / "src")
    assert extra_files(box) == {"src/check", "src/prepare.sh", "a.md"}
    assert (worktree_of(box, "x") / "a.md").read_text() == "mine"


def test_folders_are_lent_within_bounds(box):
    box.commit({".gitignore": ".claude/\nnode_modules/\n.venv/\n*.o\nnotes/\ndist/\n"})
    small = {"notes/a.png": "", "notes/deep/b.md": "", "src/new.md": "", "globbed/a.md": ""}
    unwanted = {
        "src/app.o": "",
        "src/new.py": "",
        "notes/node_modules/x.js": "",
        "node_modules/x/y.js": "",
        "globbed/b.txt": "",
    }
    unwanted |= {".venv/bin/pytest": "", "dist/a.js": "", "notes/id_rsa": "", "big.bin": "x" * (11 << 20)}
    write_files(box.repo, small | unwanted | {f"many/{number}.md": "" for number in range(201)})
    said = start(box, "See notes/, src/, globbed/*.md, many/, big.bin, dist/, `node_modules` and .venv/bin/pytest")
    assert extra_files(box) == set(small)
    assert all(name in said for name in ("many/", "big.bin", "dist/", "notes/id_rsa", "node_modules"))


def test_nothing_is_read_from_outside_or_written_through_a_link(box):
    write_files(box.root, {"outside/a.md": "outside"})
    (box.repo / "docs").symlink_to(box.root / "outside")
    box.git("add", "docs")
    box.git("commit", "-qm", "link")
    (box.repo / "docs").unlink()
    write_files(box.repo, {"docs/new.md": "new", "real.md": "real"})
    (box.repo / "out").symlink_to("../outside")
    (box.repo / "in.md").symlink_to("real.md")
    said = start(box, "See docs/new.md, out/a.md, ../outside/a.md, in.md and .git/config")
    assert os.listdir(box.root / "outside") == ["a.md"]
    assert extra_files(box) == {"in.md", "real.md"}
    assert "not brought: docs/new.md" in said
    assert "not lent: out (a link" in said


def test_other_loops_are_never_lent(box):
    box.loopctl("start", "First", "--name=first", "--no-launch")
    start(box, "Look at .claude/ and .claude/task-harness/sessions/first.json")
    assert extra_files(box) == set()


def test_a_cited_file_that_the_base_lacks_is_lent(box):
    box.commit({"design.md": "", "uncited.md": ""})
    start(box, "Follow design.md", "--base=HEAD~")
    assert extra_files(box) == {"design.md"}


def test_ignored_lent_files_that_no_checkpoint_holds_are_copied_again(box):
    box.commit({".gitignore": ".claude/\n*.local.md\n"})
    write_files(box.repo, {"a.local.md": "a", "gone.local.md": ""})
    start(box, "See a.local.md and gone.local.md")
    (box.repo / "gone.local.md").unlink()
    for ref in box.git("for-each-ref", "--format=%(refname)", "refs/loopctl/checkpoints").split():
        box.git("update-ref", "-d", ref)
    shutil.rmtree(worktree_of(box, "x"))
    assert "gone.local.md: it was lent" in box.loopctl("recover", "x").stdout
    assert extra_files(box) == {"a.local.md"}


def test_what_is_cited_later_is_lent_once_and_never_over_the_agents_work(box):
    box.commit(dict.fromkeys(("edited.md", "committed.md", "deleted.md", "untouched.md", "earlier.md"), "old"))
    write_files(box.repo, {"first.md": "first"})
    start(box, "See first.md and earlier.md")
    worktree = worktree_of(box, "x")
    box.commit({"committed.md": "agent's"}, cwd=worktree)
    write_files(worktree, {"edited.md": "agent's", "created.md": "agent's"})
    for name in ("deleted.md", "first.md"):
        (worktree / name).unlink()
    names = ["edited.md", "committed.md", "deleted.md", "untouched.md", "earlier.md", "created.md", "first.md"]
    write_files(box.repo, dict.fromkeys([*names, "plans/new.md", "plans/proposal.md", "plans/plan.md"], "user's"))
    before = read_tree(worktree)

    record = only_entry(box).record
    record.grant(record.grants._replace(plan_file="plans/plan.md"))
    openspec_plan = f"- [ ] 1.1 See {' '.join(names)} new.md plan.md ./ plans/"
    keep_copy(repo_of(box), record.key, Copy.FOLLOWED, openspec_plan.encode())
    run = Run(repo_of(box), Config(), record, Listener())
    lend_what_plan_cites(run)
    lent = dict.fromkeys(("untouched.md", "plans/new.md", "plans/proposal.md"), (b"user's", False))
    assert read_tree(worktree) == before | lent
    (worktree / "plans/new.md").unlink()
    lend_what_plan_cites(run)
    assert not (worktree / "plans/new.md").exists()


def test_a_task_that_is_added_while_the_loop_runs_gets_its_file(box):
    write_files(box.repo, {"plan.md": "- [ ] One\n- [ ] Two\n", "later.md": "later"})
    add_task = f"echo '- [ ] Follow later.md' >> {box.repo}/plan.md; promise"
    agent = ScriptedAgent(box, {"task:1": add_task, "task:3": "grep later later.md && promise"})
    assert box.loopctl("start", "plan.md", agent.flag).stderr.count("Lent: later.md") == 1


@pytest.fixture
def with_notes(box):
    box.commit({".gitignore": ".claude/\nnotes/\n"})
    write_files(box.repo, dict.fromkeys(("notes/design.md", "notes/old.md"), "user's\n"))
    return box


@pytest.mark.parametrize("lose", [partial(destroy, branch="loop/x"), lambda box, worktree: shutil.rmtree(worktree)])
def test_ignored_lent_files_come_back_as_the_agent_left_them(with_notes, lose):
    box = with_notes
    agent = ScriptedAgent(box, {"*": "echo more >> notes/design.md; rm notes/old.md; git add -A; promise"})
    result = box.loopctl("start", "Extend notes/design.md with notes/old.md", "--name=x", agent.flag)
    assert "There is uncommitted work" in result.stderr
    worktree = worktree_of(box, "x")
    lose(box, worktree)
    box.loopctl("recover", "x")
    assert read_tree(worktree / "notes") == {"design.md": (b"user's\nmore\n", False)}
    assert box.git("status", "--porcelain", cwd=worktree) == ""


def test_undo_brings_back_the_edit_to_a_lent_file_that_git_clean_took(with_notes):
    box = with_notes
    start(box, "Extend notes/design.md")
    worktree = worktree_of(box, "x")
    write_files(worktree, {"notes/design.md": "agent's"})
    box.loopctl("checkpoint", cwd=worktree)
    box.git("clean", "-xfdq", cwd=worktree)
    box.loopctl("undo", "--yes", cwd=worktree)
    assert (worktree / "notes/design.md").read_text() == "agent's"


def test_only_the_unsaved_files_beside_an_ignored_lent_one_are_at_stake(with_notes):
    box = with_notes
    start(box, "Extend notes/design.md")
    worktree = worktree_of(box, "x")
    assert unsaved_files(repo_of(box), Config(), str(worktree)) == []
    write_files(worktree, {"notes/new.md": ""})
    assert unsaved_files(repo_of(box), Config(), str(worktree)) == [("notes/", "ignored")]


def test_a_lent_file_whose_change_was_committed_is_no_uncommitted_work(with_notes):
    agent = ScriptedAgent(
        with_notes, {"*": "echo more >> notes/design.md; git add -f notes; git commit -qm a; promise"}
    )
    assert "uncommitted work" not in with_notes.loopctl("start", "Extend notes/design.md", agent.flag).stderr


def test_a_folder_in_prose_lends_only_documents(box):
    wip = {"src/app.py": "edited", "src/scratch.py": "", "src/logo.png": "", "src/requirements.txt": ""}
    write_files(box.repo, wip | {"src/NOTES.md": "", "mockups/cart.png": "", "mockups/make.py": ""})
    said = start(box, "Add a new module under src/, as in mockups/")
    assert "Lent:     mockups/cart.png, src/NOTES.md\n" in said
    assert "Left behind: 5 uncommitted files" in said


def test_companions_and_the_folders_of_commands_come_whole(box):
    whole = {"specs/1/contracts/token.yaml": "", "checks/test_token.py": "", "checks/data.json": ""}
    plan = "## Phase 1: Setup\n\n- [ ] T001 Follow contracts/ and checks/\n"
    write_files(box.repo, whole | {"specs/1/tasks.md": plan, "checks/token.json": ""})
    said = start(box, "specs/1/tasks.md", "--verify", "ls checks")
    assert extra_files(box) - {"specs/1/tasks.md"} == set(whole)
    assert "not lent: checks/token.json (looks like a secret" in said


def test_what_a_plan_forbids_is_not_lent(box):
    box.commit({".gitignore": ".claude/\n*.tfvars\nprivate/\n*.yml\nlocal.*\n"})
    forbidden = ["prod.tfvars", "config/database.yml", "local.settings.json", "token.json", "api_key.txt"]
    documents = ["docs/token-design.md", "docs/password-reset.md", "local.png"]
    write_files(box.repo, dict.fromkeys([*forbidden, *documents, "private/diary.md"], ""))
    said = start(box, f"Follow {', '.join(documents)}. Never read or touch private/, {', '.join(forbidden)}")
    assert extra_files(box) == set(documents)
    warnings = "".join(line for line in said.split("\n") if "not lent" in line and ".worktreeinclude" in line)
    assert all(name in warnings for name in [*forbidden, "private/"])


def test_a_command_brings_what_prose_does_not_also_at_a_resume(box):
    box.commit({".gitignore": ".claude/\n*.tfvars\n*.yml\n"})
    write_files(box.repo, {"test.tfvars": "", "db.yml": ""})
    assert "not lent: db.yml (" in start(box, "Use test.tfvars and db.yml", "--verify", "cat test.tfvars")
    assert extra_files(box) == {"test.tfvars"}
    assert "Lent: db.yml" in ScriptedAgent(box).resume("--verify", "cat db.yml").stderr


@pytest.mark.parametrize(
    "name",
    ["github_token", "apiKey.json", "db-password.txt", "a.auto.tfvars.json", "passwords.md", "secrets.py", "auth.json"],
)
def test_names_of_secrets(name):
    assert has_secret_name(name)


@pytest.mark.parametrize(
    "name",
    ["secret-rotation.md", "token.go", "test_password.py", "tokenizer.json", "design-tokens.json", "token.example"],
)
def test_names_that_are_only_about_secrets(name):
    assert not has_secret_name(name)


def test_a_committed_folder_that_verify_names_brings_no_unfinished_code(box):
    write_files(box.repo, {"src/app.py": "broken", "src/scratch.py": "half"})
    start(box, "Add dark mode", "--verify=ls src/")
    assert box.git("status", "--porcelain", cwd=worktree_of(box, "x")) == ""
