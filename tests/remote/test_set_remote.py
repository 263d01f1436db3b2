"""`remote set`, `remote` and `remote unset`."""

import shutil

import pytest

from tests.support.clones import PREFIX, another_machine, everything_in, published_files, remote_refs, with_remote
from tests.support.hosts import all_refs, bare_repository, refuse, unstarted_loop, write_program
from tests.support.loops import configure, status_of
from tests.support.sandbox import write_files
from tests.support.tools import conda_tool
from tests.support.uncommitted_work import cli, cli_json, every_file


def named(box):
    return cli_json(box, "remote")["remote"]


def test_nothing_goes_to_origin_until_a_remote_is_named(box):
    origin = bare_repository(box)
    box.git("remote", "add", "origin", origin)
    unstarted_loop(box)

    assert "No remote is set" in cli(box, "remote").stdout
    for command in (("handoff",), ("status", "--remote"), ("remote", "forget", "auth")):
        assert "loopctl remote set" in cli(box, *command, expect=1).stderr
    assert all_refs(box, origin) == []
    assert "SENT" not in cli(box, "status").stdout


def test_it_says_what_is_sent_and_who_can_read(box):
    path = box.root / "backups/loops.git"

    printed = cli(box, "remote", "set", path).stdout

    assert f"Made a bare repository at {path}" in printed
    assert "uncommitted and untracked files" in printed and "Not sent:  files whose names look like secrets" in printed
    assert "Readers:   you, and this machine's administrator" in printed
    assert all_refs(box, path) == ["refs/heads/main"]
    again = cli_json(box, "remote", "set", path)
    assert (again["remote"], again["prefix"]) == (str(path), PREFIX)
    assert (again["created"], again["readers"]) == (False, "only you")


def test_dry_runs_change_nothing(box):
    with_remote(box)
    before = every_file(box)

    assert "Would make a bare repository" in cli(box, "remote", "set", box.root / "new.git", "--dry-run").stdout
    assert cli_json(box, "remote", "set", box.root / "remote.git", "--dry-run")["dry_run"]
    assert "Would stop" in cli(box, "remote", "unset", "--dry-run").stdout
    assert every_file(box) == before


@pytest.mark.parametrize(
    ("condition", "complaint", "probes_left"),
    [
        ('[ "${ref#refs/heads/}" = "$ref" ]', "remote_prefix refs/heads/loopctl/", 0),
        ("[ $old != $none -a $new != $none ]", "won't let a ref be replaced", 0),
        ("[ $new = $none ]", "won't let a ref be deleted", 1),
        ("[ $old != $none ]", "won't let a ref be replaced", 1),
    ],
)
def test_a_host_that_cant_keep_a_lease_is_refused(box, condition, complaint, probes_left):
    earlier = with_remote(box)
    refuse(host := bare_repository(box), condition)

    printed = cli(box, "remote", "set", host, expect=1).stderr

    assert complaint in printed and "not on this host" in printed
    left = all_refs(box, host)
    assert len(left) == probes_left
    assert all(f"{ref} is left there" in printed for ref in left)
    assert named(box) == str(earlier)


def test_a_host_that_takes_only_branches_serves_with_another_prefix(box):
    refuse(host := bare_repository(box), '[ "${ref#refs/heads/}" = "$ref" ]')
    box.git("push", "-q", host, "main")
    configure(box, remote_prefix="refs/heads/loopctl/")

    assert cli_json(box, "remote", "set", host)["prefix"] == "refs/heads/loopctl/"
    assert all_refs(box, host) == ["refs/heads/main"]


def test_a_git_remotes_name_stands_for_its_one_push_url(box):
    host = bare_repository(box)
    box.git("remote", "add", "--mirror=push", "backup", "../host.git")

    cli(box, "remote", "set", "backup", cwd=box.repo / "src")

    assert named(box) == str(host)
    for url in (host, bare_repository(box, "second.git")):
        box.git("remote", "set-url", "--add", "--push", "backup", url)
    assert "exactly one URL" in cli(box, "remote", "set", "backup", expect=2).stderr


@pytest.mark.parametrize(
    "typed",
    [
        "~/my lööps.git",
        "../../home/my lööps.git/",
        " {home}//my lööps.git\r\n",
        "file://{home}/my%20lööps.git/",
        "file://localhost{home}/my lööps.git",
    ],
)
def test_a_path_as_users_type_it(box, typed):
    cli(box, "remote", "set", typed.format(home=box.home), cwd=box.repo / "src")

    assert named(box) == str(box.home / "my lööps.git")


@pytest.mark.parametrize(
    ("typed", "complaint"),
    [
        ("loops.git", "inside this project"),
        ("origin", "name of one of git's remotes"),
        (".git/loops.git", "inside this project"),
        ("file://{root}/repo", "inside this project"),
        ("{root}/link/loops.git", "inside this project"),
        ("{root}/linked-worktree/loops.git", "inside this project"),
        (" ", "no URL or path"),
        ("{root}/a\nb", "no URL or path"),
        ("{root}/home", "does not appear to be a git repository"),
        ("{root}/home/.gitconfig/loops.git", ".gitconfig"),
    ],
)
def test_what_cant_be_a_remote_is_refused(box, typed, complaint):
    (box.root / "link").symlink_to(box.repo)
    box.git("worktree", "add", "-q", box.root / "linked-worktree")

    result = box.loopctl("remote", "set", typed.format(root=box.root), expect=None)

    assert result.returncode in (1, 2) and complaint in result.stderr
    assert named(box) is None
    assert not list(box.root.rglob("loops.git*"))


def reclone(box, *options, source=None):
    origin = box.repo.rename(box.root / "origin")
    box.git("-C", origin, "config", "uploadpack.allowFilter", "true", cwd=box.root)
    box.git("clone", "-q", *options, source or f"file://{origin}", box.repo, cwd=box.root)


def use_lfs(box):
    box.install(conda_tool("git-lfs"))
    box.git("lfs", "install")
    box.commit({".gitattributes": "second.txt filter=lfs -text\n"})
    box.git("add", "--renormalize", ".")
    box.git("commit", "-qm", "LFS")


def use_lfs_and_stage_a_secret(box):
    use_lfs(box)
    write_files(box.repo, {".env": "TOKEN=made-up\n"})
    box.git("add", ".env")


KINDS = {
    "plain": (lambda box: box.git("gc", "-q"), True),
    "sha256": (lambda box: None, True),
    "detached": (lambda box: box.git("switch", "-q", "--detach"), True),
    "shallow": (lambda box: reclone(box, "--depth=1"), False),
    "partial": (lambda box: reclone(box, "--filter=blob:none"), False),
    "alternates": (lambda box: reclone(box, "--shared", source=box.root / "origin"), False),
    "lfs": (use_lfs, True),
    "lfs, not linked": (use_lfs_and_stage_a_secret, False),
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_new_path_outlives_the_project(empty_box, kind):
    box = empty_box.init(*(["--object-format=sha256"] if kind == "sha256" else []))
    box.commit({"second.txt": "1\n"})
    box.commit({"second.txt": "2\n"})
    prepare, is_linked = KINDS[kind]
    prepare(box)
    mirror = box.root / "mirror.git"

    assert cli_json(box, "remote", "set", mirror)["linked"] is is_linked

    objects = [path for path in (mirror / "objects").rglob("*") if path.is_file()]
    assert any(path.stat().st_nlink > 1 for path in objects) is is_linked
    for folder in (box.repo, box.root / "origin"):
        shutil.rmtree(folder, ignore_errors=True)
    box.git("clone", "-q", mirror, box.repo, cwd=box.root)
    assert (box.repo / "second.txt").read_text() == "2\n"
    box.git("fsck", "--no-dangling")
    cli(box, "remote", "set", mirror)
    write_files(box.add_worktree("idea"), {"draft.txt": "draft\n"})
    cli(box, "handoff", "loop/idea")
    assert [card["id"] for card in cli_json(box, "status", "--remote")["loops"]] == ["loop/idea"]


@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
def test_a_repository_with_no_commit_gets_an_empty_one(empty_box, object_format):
    box = empty_box
    box.git("init", "-q", f"--object-format={object_format}", "-b", "trunk", box.repo, cwd=box.root)
    (mirror := box.root / "mirror.git").mkdir()
    write_files(box.repo, {"draft.txt": "draft\n"})

    cli(box, "remote", "set", mirror)
    cli(box, "handoff")

    assert published_files(box, mirror, "trunk") == ["draft.txt"]


@pytest.mark.parametrize("command", ["git add .env", "git add .env; git commit -qm oops; git reset -q HEAD~"])
def test_a_private_file_that_git_holds_rules_out_links(box, command):
    write_files(box.repo, {".env": "TOKEN=made-up\n"})
    box.run("sh", "-c", command)

    assert not cli_json(box, "remote", "set", box.root / "mirror.git")["linked"]
    assert "made-up" not in everything_in(box, box.root / "mirror.git")


@pytest.mark.parametrize("outcome", ["exit 128", "rm -f {mirror}/objects/??/*"], ids=["fails", "misses objects"])
def test_a_new_path_is_whole_though_a_gc_ran_while_it_was_linked(box, outcome):
    mirror = box.root / "mirror.git"
    spoil = outcome.format(mirror=f"{mirror}*")
    script = f"""{shutil.which("git")} "$@" || exit
        case "$*" in *--no-local*) ;; *" clone "*) {spoil} ;; esac"""
    shim = write_program(box.root / "shim/git", script)

    named = box.json("remote", "set", mirror, env={"PATH": f"{shim.parent}:{box.env['PATH']}"})

    assert not named["linked"]
    box.git("--git-dir", mirror, "fsck", "--no-dangling")
    assert mirror.stat().st_mode & 0o077 == 0


def test_a_loop_follows_to_another_remote_and_leaves_the_first_alone(box):
    first = with_remote(box)
    unstarted_loop(box)
    before = box.git("ls-remote", first)

    second = with_remote(box, box.root / "second.git")
    cli(box, "handoff")

    assert "draft.txt" in published_files(box, second, "auth")
    assert box.git("ls-remote", first) == before


def test_another_spelling_of_the_remote_finds_the_same_loop(box):
    remote = with_remote(box)
    unstarted_loop(box)
    refs = remote_refs(box, remote)
    box.git("config", f"url.{box.root}/.insteadOf", "backup:")

    cli(box, "remote", "set", "backup:remote.git")
    cli(box, "handoff")

    assert remote_refs(box, remote) == refs
    other = another_machine(box, "other")
    other.git("init", "-q", other.repo, cwd=box.root)
    with_remote(other, remote)
    other.loopctl("remote", "forget", "auth")
    cli(box, "remote", "set", "backup:remote.git/")
    assert "is gone from the remote" in cli(box, "handoff", "auth", expect=4).stderr


def test_unset_stops_publishing_and_leaves_the_remote_as_it_is(box):
    remote = with_remote(box)
    agent = unstarted_loop(box)
    before = box.git("ls-remote", remote)

    assert cli_json(box, "remote", "unset")["unset"]
    agent.resume()

    assert box.git("ls-remote", remote) == before
    assert status_of(box)["remote"] is None
    assert cli(box, "remote", "unset").stdout == "No remote is set\n"


@pytest.mark.parametrize("content", ["", "[]", '{"version": 1, "url": 7}'])
def test_a_damaged_file_stops_a_loop_but_no_save_and_has_a_way_out(box, content):
    remote = with_remote(box)
    unstarted_loop(box)
    write_files(box.repo, {".git/loopctl/remote.json": content})

    for command in (("remote",), ("handoff",), ("resume", "--no-launch")):
        assert "loopctl remote set" in cli(box, *command, expect=1).stderr
    cli(box, "checkpoint")
    cli(box, "status")
    cli(box, "remote", "set", remote)
    assert named(box) == str(remote)


@pytest.mark.parametrize("arguments", [("set",), ("forget",), ("unset", "x"), ("set", "../x", "--take-over")])
def test_wrong_arguments_are_explained(box, arguments):
    assert "remote" in cli(box, "remote", *arguments, expect=2).stderr
