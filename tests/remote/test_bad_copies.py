"""A copy that loopctl did not write is refused, before anything is written and before its lease is taken."""

import json

import pytest

from tests.support.clones import PREFIX, clone, with_remote
from tests.support.loops import ScriptedAgent, add_phases, add_ralph, configure
from tests.support.sandbox import read_tree
from tests.support.travels import BLOCK, EXIT_NEEDS_YOU, RemoteCopy, blocked_loop, go_on
from tests.support.uncommitted_work import cli

LINK = "120000"
NESTED_WORK = "git init -q tool; echo 1 > tool/one; git -C tool add one; git -C tool commit -qm one"


@pytest.fixture
def remote(box):
    return with_remote(box)


class Receiver:
    def __init__(self, box, remote, name, monkeypatch):
        self.copy = RemoteCopy(box, remote, name)
        self.machine = clone(box, "other", remote)
        monkeypatch.setenv("HOME", str(self.machine.home))

    def refuses(self, words="is refused"):
        machine, copy = self.machine, self.copy
        before = self._what_could_be_written()
        remote_id = copy.ref.removeprefix(PREFIX)
        assert words in cli(machine, "resume", remote_id, "--accept-commands", expect=1).stderr
        assert self._what_could_be_written() == before

    def _what_could_be_written(self):
        machine = self.machine
        files = read_tree(machine.root, skip=(".git", "remote.git"))
        loops = read_tree(machine.repo / ".git/loopctl/loops")
        return files, loops, machine.git("branch"), self.copy.git("rev-parse", self.copy.ref)


@pytest.fixture
def receiver(box, remote, monkeypatch):
    blocked_loop(box, f"echo draft > draft; {NESTED_WORK}")
    return Receiver(box, remote, "auth", monkeypatch)


def test_a_record_with_a_path_that_leads_out(receiver):
    for keys in [
        {"state": "../stolen.json"},
        {"state": ".git/hooks/post-checkout"},
        {"state": ".claude/settings.json"},
        {"state": ".claude/task-harness/sessions/no-state.txt"},
        {"state": ".claude/task-harness/sessions/" + "n" * 300 + ".json"},
        {"worktree": ".."},
        {"worktree": "somewhere/.git"},
        {"folder": "../.."},
        {"folder": "/"},
        {"plan_file": ".."},
        {"plan_file": "n" * 300},
        {"plan_in_checkout": "../plan.md"},
        {"base_branch": "--output=x"},
        {"first_commit": "--output=x"},
    ]:
        receiver.copy.with_record(**keys)
        receiver.refuses()


def test_files_with_paths_that_lead_out(box, receiver):
    copy = receiver.copy
    for path in ("../out", ".git/hooks/post-checkout", "sub/.GIT/config"):
        copy.with_work({path: "x"})
        receiver.refuses(f"it has the path {path}")
    for files in [
        {"loop/documents/../../out": "x"},
        {"loop/outbox/../../out": "x"},
        {"loop/outbox/link": (LINK, str(box.root))},
        {"loans.json": json.dumps({"version": 1, "lent": {"../../../README.md": ""}})},
        {"lfs/" + "0" * 64: "not what the name says"},
    ]:
        copy.with_files(files)
        receiver.refuses()
    for files in [
        {"admin/config": "[core]\n"},
        {"admin/rebase-merge/../../config": "x"},
        {"admin/rebase-merge/git-rebase-todo": "noop\n  x touch ran\n"},
        {"exact/../out": "x"},
    ]:
        copy.with_extras(files)
        receiver.refuses()
    [description] = copy.read(copy.extras, "manifest.json")["nested"].values()
    copy.with_manifest(nested={"../out": description})
    receiver.refuses("../out")
    copy.with_work({"sub": (LINK, str(box.root))}, folder="sub")
    receiver.refuses("sub is a link")


def test_a_nested_repository_with_more_than_loopctl_copies(receiver):
    for keys in [
        {"settings": [["core.fsmonitor", "touch ran"]]},
        {"settings": [["remote.origin.uploadpack", "touch ran"]]},
        {"settings": [["include.path", "../config"]]},
        {"settings": [["user.name", 1]]},
        {"refs": {"refs/replace/x": "1" * 40}},
        {"refs": []},
        {"head": "--output=x"},
        {"branch": 5},
        {"object_format": "md5"},
        {"checkpoint_ref": "refs/heads/main"},
        {"checkpoint_ref": "refs/loopctl/checkpoints/main/9999999999999"},
    ]:
        receiver.copy.with_nested("tool", **keys)
        receiver.refuses("nested repository")


def test_garbage_and_wrong_types(receiver):
    copy = receiver.copy
    for name in ("record.json", "messages.json", "loans.json", "loop/state"):
        for content in ("\0garbage", "[]", "[" * 5000):
            copy.with_files({name: content})
            receiver.refuses()
    for files in ({"record.json": None}, {"loop/state": None}, {"plan-followed": " "}):
        copy.with_files(files)
        receiver.refuses()
    for keys in [
        {"verify": 1},
        {"verify": "true\0"},
        {"setup": "\ud800"},
        {"format": "other"},
        {"cost": float("nan")},
        {"tokens": 10**400},
        {"budget": {"turns": float("inf")}},
        {"history": "a" * 300},
        {"gate": "other"},
        {"agent": "other"},
    ]:
        copy.with_record(**keys)
        receiver.refuses()
    for keys in ({"head": 1}, {"head": "1" * 40}, {"branch": ["x"]}, {"branch": "-x"}, {"changes": "many"}):
        copy.with_summary(**keys)
        receiver.refuses()
    for keys in (
        {"left_out": []},
        {"conflicts": {"a": [1]}},
        {"skip_worktree": 1},
        {"sparse": 1},
        {"nested": {"a": ""}},
    ):
        copy.with_manifest(**keys)
        receiver.refuses()
    copy.with_extras({"manifest.json": None})
    receiver.refuses()


def test_newer_formats_and_too_much_work(receiver):
    copy = receiver.copy
    for change in (copy.with_card, copy.with_record, copy.with_summary):
        change(version=99)
        receiver.refuses("format version 99")
    configure(receiver.machine, max_new_mib=0.1, max_new_files=10)
    copy.with_work({"large": "x" * 200_000})
    receiver.refuses("past the limit")
    copy.with_work({f"many/{number}": "" for number in range(11)})
    receiver.refuses("past the limit")


def test_a_link_in_the_place_of_the_state(box, remote, monkeypatch):
    add_ralph(box.repo)
    ScriptedAgent(box, {"*": BLOCK}).resume("--force", expect=EXIT_NEEDS_YOU)
    receiver = Receiver(box, remote, "ralph", monkeypatch)

    receiver.copy.with_work({".claude": (LINK, str(box.root))})
    receiver.refuses(".claude is a link")
    receiver.copy.with_record(worktree="elsewhere")
    receiver.refuses("different worktrees")


def test_the_worktree_that_a_state_names_is_never_used(box, remote):
    add_phases(box)
    agent = ScriptedAgent(box, {"*": BLOCK})
    agent.resume("--force", expect=EXIT_NEEDS_YOU)
    copy = RemoteCopy(box, remote, "dark-mode")
    state = copy.git("show", f"{copy.parcel}:loop/state").replace(".claude/worktrees/loop-dark-mode", "src")
    copy.with_record({"loop/state": state + "\n"}, worktree=str(box.root / "outside"))
    other = clone(box, "other", remote)

    go_on(other, agent, name="dark-mode")

    assert agent.turns[-1]["cwd"] == str(other.repo / ".claude/worktrees/outside")


def test_bad_cards_do_not_hide_a_good_one(box, remote):
    agent = blocked_loop(box)
    copy = RemoteCopy(box, remote)
    for number, keys in enumerate([{"version": 99}, {"term": "long"}, {"name": None}]):
        copy.with_card(**keys)
        copy.git("update-ref", f"{PREFIX}auth-{number:012d}", copy.ref)
    copy.git("update-ref", f"{PREFIX}plain-{0:012d}", "main")
    copy.put_back()
    other = clone(box, "other", remote)

    assert "auth" in [loop["id"] for loop in other.json("status", "--remote", expect=None)["loops"]]
    assert "not loopctl's work" in other.loopctl("recover", f"plain-{0:012d}", "--dry-run", expect=1).stderr
    go_on(other, agent)
    assert len(agent.turns) == 2
