import os
import re
import time

import pytest

from loopctl.checkpoints import history
from loopctl.checkpoints.loop_files import forget_loop_files, read_loop_files
from loopctl.checkpoints.restore.restore import restore_into
from loopctl.checkpoints.save.occasion import Occasion
from loopctl.checkpoints.save.save import save
from loopctl.checkpoints.save.unsaved_files import unsaved_files
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.config import Config
from loopctl.errors import BusyError, LoopctlError
from loopctl.system.versioned_json import NewerFormatError
from tests.support.sandbox import read_tree, write_files
from tests.support.tools import PROJECT
from tests.support.uncommitted_work import (
    checkpoint,
    cli,
    cli_json,
    delete,
    every_file,
    make_work,
    repo_of,
    saved_files,
    state_of,
)

COMMITTED = {"README.md", "src/app.py", ".gitignore"}


def is_stored(box, file):
    return box.run("git", "cat-file", "-e", box.git("hash-object", file), expect=None).returncode == 0


def test_a_clean_worktree_is_saved_once(box):
    first = checkpoint(box, box.repo)
    box.git("pack-refs", "--all")
    again = checkpoint(box, box.repo)
    delete(box.repo / ".git/loopctl")
    without_caches = checkpoint(box, box.repo)
    assert (first.created, again.created, without_caches.created) == (True, False, False)
    assert first.id == again.id == without_caches.id


def test_touching_is_no_change_and_staging_is_one(box):
    write_files(box.repo, {"new": "x"})
    checkpoint(box, box.repo)
    os.utime(box.repo / "new")
    assert not checkpoint(box, box.repo).created
    box.git("add", "new")
    assert checkpoint(box, box.repo).created


def test_an_edit_that_keeps_size_and_mtime_is_seen(box):
    write_files(box.repo, {"README.md": "one\n"})
    time.sleep(0.05)
    checkpoint(box, box.repo)
    state = (box.repo / "README.md").stat()
    write_files(box.repo, {"README.md": "two\n"})
    os.utime(box.repo / "README.md", ns=(state.st_atime_ns, state.st_mtime_ns))
    assert box.git("show", f"{checkpoint(box, box.repo).id}:README.md") == "two"


def test_saving_needs_no_identity_and_runs_no_hook(box_with_each_git):
    box = box_with_each_git
    write_files(box.repo, {"crlf": "a\r\n"})
    (box.home / ".gitconfig").write_text("[user]\nuseConfigOnly\n[commit]\ngpgSign\n[core]\nautocrlf\nsafecrlf\n")
    for event in ("reference-transaction", "post-index-change"):
        write_files(box.repo, {f".git/hooks/{event}": f"#!/bin/sh\ntouch {box.root}/fired\n"})
        (box.repo / ".git/hooks" / event).chmod(0o755)
        box.git("config", "--add", "hook.mine.event", event)
    box.git("config", "hook.mine.command", f"touch {box.root}/fired #")
    assert "crlf" in saved_files(box, checkpoint(box, box.repo))
    assert not (box.root / "fired").exists()


def test_secrets_and_huge_files_are_named_and_never_stored(box):
    box.commit({"tracked.pem": "public"})
    write_files(box.repo, {".env.local": "KEY=1", "a/ID_RSA": "key", ".env.example": "KEY=", "tracked.pem": "new"})
    with (box.repo / "huge").open("wb") as huge:
        huge.truncate(11 * 2**20)
    result = cli(box, "checkpoint")
    assert result.stderr.splitlines() == [
        "Left out: .env.local (looks like a secret)",
        "Left out: a/ID_RSA (looks like a secret)",
        "Left out: huge (larger than 10 MiB)",
    ]
    stored = [
        name for name in (".env.local", "a/ID_RSA", "huge", ".env.example", "tracked.pem") if is_stored(box, name)
    ]
    assert stored == [".env.example", "tracked.pem"]


def test_other_usual_homes_of_secrets_are_left_out(box):
    write_files(
        box.repo, dict.fromkeys(("prod.env", "infra/terraform.tfstate", "client_secret_1.json", "example.env"), "")
    )
    assert saved_files(box, checkpoint(box, box.repo)) == {*COMMITTED, "example.env"}


def test_config_changes_each_rule(box):
    write_files(
        box.repo, {".env": "1", ".claude/notes": "2", ".claude/other": "3", "a/b.private": "4", "big": "5" * 99}
    )
    settings = {"always_save": (".claude/notes",), "secret_patterns": ("a/*.priv[a]te",), "max_file_mib": 0.00005}
    assert saved_files(box, checkpoint(box, box.repo, **settings)) == {*COMMITTED, ".env", ".claude/notes"}


def test_past_the_budget_the_crowded_folder_gives_way(box):
    write_files(box.repo, {f"lib/node_modules/{n}/index.js": "x" for n in range(30)})
    write_files(box.repo, {"README.md": "edited", "lib/work.py": "x", "zebra.py": "x"})
    saved = checkpoint(box, box.repo, max_new_files=2)
    assert saved_files(box, saved) == {*COMMITTED, "lib/work.py", "zebra.py"}
    assert box.git("show", f"{saved.id}:README.md") == "edited"
    assert saved.left_out == [("lib/node_modules/", "30 files past the limit of 2 new files or 500 MiB")]


def test_files_too_large_for_memory_are_streamed(box):
    box.commit({"data": "small"})
    with (box.repo / "data").open("ab") as data:
        data.truncate(25 * 2**20)
    assert box.git("rev-parse", f"{checkpoint(box, box.repo).id}:data") == box.git("hash-object", "data")


def test_what_git_cannot_hold_is_named_and_the_rest_is_saved(box_with_each_git):
    box = box_with_each_git
    box.git("config", "filter.picky.clean", "grep -v reject")
    box.git("config", "filter.picky.required", "true")
    box.git("init", "-q", "nested")
    box.git("worktree", "add", "-q", "--detach", "ours")
    write_files(box.repo, {".gitattributes": "*.p filter=picky", "bad.p": "reject", "good.p": "ok", "a/.GIT/x": "x"})
    (box.repo / "README.md").unlink()
    os.mkfifo(box.repo / "README.md")
    saved = checkpoint(box, box.repo)
    assert [path for path, _ in saved.left_out] == ["README.md", "a/.GIT/x", "bad.p"]
    assert saved_files(box, saved) == {*COMMITTED, ".gitattributes", "good.p"}
    box.git("fsck")


def test_what_cannot_be_read_is_named(box):
    write_files(box.repo, {"closed/inside": "x", "private": "x", "open": "x"})
    for name in ("closed", "private"):
        (box.repo / name).chmod(0)
    as_a_user = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
    for _ in range(2):
        result = box.run(*as_a_user, "loopctl", "checkpoint")
        assert re.findall(r"Left out: (\S+) \(can't be read", result.stderr) == ["closed/", "private"]
    (box.repo / "closed").chmod(0o755)
    assert {"closed/inside", "open"} <= saved_files(box, checkpoint(box, box.repo))


def test_the_enclosing_checkout_is_never_saved_instead(box):
    worktree = box.add_worktree()
    (worktree / ".git").unlink()
    for _ in range(2):
        with pytest.raises(LoopctlError) as raised:
            checkpoint(box, worktree)
        assert "loopctl recover" in raised.value.hint
        if worktree.exists():
            delete(worktree)
    assert box.git("for-each-ref", "refs/loopctl") == ""


def test_push_all_and_clone_take_no_checkpoint(box):
    checkpoint(box, box.repo)
    box.git("clone", "-q", "--bare", box.repo, box.root / "remote")
    box.git("push", "-q", "--all", box.root / "remote")
    assert box.git("for-each-ref", "--format=%(refname)", cwd=box.root / "remote") == "refs/heads/main"


@pytest.mark.parametrize("anything_staged", [True, False])
def test_the_plain_git_line_in_the_docs(box_with_each_git, anything_staged):
    box = box_with_each_git
    worktree = box.add_worktree()
    make_work(box, worktree)
    box.git("reset", "-q", *(["intended"] if anything_staged else []), cwd=worktree)
    checkpoint(box, worktree)
    before = state_of(box, worktree)
    box.git("worktree", "remove", "--force", worktree)
    delete(box.repo / ".git/loopctl")
    box.git("worktree", "add", "-q", worktree, "loop/work")
    section = (PROJECT / "docs/checkpoints.md").read_text().partition("### Without loopctl")[2]
    apply, listing = re.findall(r"```sh\n(git .*)\n```", section)

    box.run("sh", "-c", apply.replace("CHECKPOINT", box.run("sh", "-c", listing).stdout.split()[0]), cwd=worktree)

    assert state_of(box, worktree) == before


def test_loop_files(box):
    repo, folder = repo_of(box), box.repo / ".claude"
    write_files(folder, {"state": "1", "docs/spec/a.md": "a", "docs/b.md": "b", "docs/.env": "secret"})
    loops = {"key": {"state": str(folder / "state"), "documents": str(folder / "docs")}}
    assert checkpoint(box, box.repo, loops).left_out == [(str(folder / "docs/.env"), "looks like a secret")]
    assert not checkpoint(box, box.repo).created
    assert not checkpoint(box, box.repo, loops).created

    delete(folder / "docs")
    write_files(folder, {"state": "2"})
    saved = checkpoint(box, box.repo, loops)

    assert box.git("show", f"{saved.id}^5:loops/key/state") == "2"
    assert read_loop_files(repo, "key") == {"state": b"2", "documents/spec/a.md": b"a", "documents/b.md": b"b"}
    forget_loop_files(repo, "key")
    assert read_loop_files(repo, "key") == {}
    checkpoint(box, box.repo, loops)
    assert read_loop_files(repo, "key") == {"state": b"2"}


@pytest.mark.parametrize("content", [b"", b"DIRC garbage"])
def test_what_a_crash_leaves_of_our_own_files_does_not_block_a_save(box, content):
    write_files(box.repo, {".claude/state": "1", "new": "x"})
    loops = {"key": {"state": str(box.repo / ".claude/state")}}
    time.sleep(0.05)
    checkpoint(box, box.repo, loops)
    names = ("index", "index.new", "index.new.lock", "index.scratch.lock", "newest.json")
    write_files(box.repo / ".git/loopctl/worktrees/main", dict.fromkeys(names, content))
    write_files(box.repo, {".git/refs/loopctl/loops/key.lock": "", ".claude/state": "2", "crlf": "a\r\n"})
    os.utime(box.repo / ".git/refs/loopctl/loops/key.lock", (0, 0))
    assert saved_files(box, checkpoint(box, box.repo, loops)) == {*COMMITTED, "new", "crlf"}
    assert read_loop_files(repo_of(box), "key") == {"state": b"2"}


def test_checkpoints_that_the_user_deleted_and_collected_are_made_again(box):
    write_files(box.repo, {"new": "x"})
    time.sleep(0.05)
    checkpoint(box, box.repo)
    box.git("update-ref", "-d", box.git("for-each-ref", "--format=%(refname)", "refs/loopctl"))
    box.git("gc", "-q", "--prune=now")
    assert box.git("show", f"{checkpoint(box, box.repo).id}^4:new") == "x"


@pytest.mark.parametrize("content", ["plain\n", "crlf\r\n"])
def test_an_empty_object_file_does_not_pass_for_the_content(box, content):
    write_files(box.repo, {"new": content})
    object_id = box.git("hash-object", "new")
    write_files(box.repo, {f".git/objects/{object_id[:2]}/{object_id[2:]}": ""})
    assert box.git("show", f"{checkpoint(box, box.repo).id}^4:new") == content.strip()


def test_a_held_lock_times_out(box):
    with WorktreeStore(repo_of(box), str(box.repo)).lock(0), pytest.raises(BusyError):
        save(repo_of(box), Config(), str(box.repo), Occasion("test"), wait=0)


def test_a_newer_format_is_refused(box):
    saved = checkpoint(box, box.repo)
    text = box.git("cat-file", "commit", saved.id).replace('"version": 1', '"version": 2')
    newer = box.git("hash-object", "-w", "-t", "commit", "--stdin", input=text)
    box.git("update-ref", "refs/loopctl/checkpoints/main/9999999999999", newer)
    with pytest.raises(NewerFormatError):
        history.read_checkpoints(repo_of(box))


def test_looking_writes_nothing(box):
    write_files(box.repo, {".claude/a/b": "1", ".env": "2", "crlf": "3\r\n"})
    before = every_file(box)
    unsaved = unsaved_files(repo_of(box), Config(), str(box.repo))
    assert unsaved == [(".claude/", "ignored"), (".env", "looks like a secret")]
    assert cli_json(box, "checkpoint", "--dry-run")["files"] == ["crlf"]
    assert every_file(box) == before


def test_history_summaries_and_a_scratch_restore(box):
    make_work(box, box.repo)
    repo, saved = repo_of(box), checkpoint(box, box.repo)
    restore_into(repo, saved.id, str(box.root / "scratch"))
    assert read_tree(box.root / "scratch") == read_tree(box.repo)
    assert history.newest_times(repo) == {str(box.repo): history.find_checkpoint(repo, saved.id[:4]).time}
    assert (box.repo / ".git/loopctl/worktrees/main/path").read_text() == f"{box.repo}\n"


def test_intent_to_add_lets_no_secret_in(box):
    write_files(box.repo, {".env": "KEY=1", "test.pem": "harmless", "new": "x"})
    box.git("add", "-N", ".")
    saved = checkpoint(box, box.repo, always_save=("test.pem",))
    assert saved.left_out == [(".env", "looks like a secret")]
    assert {".env", "test.pem", "new"} & saved_files(box, saved) == {"test.pem", "new"}
    box.git("cat-file", "-e", box.git("hash-object", ".env"), expect=1)
