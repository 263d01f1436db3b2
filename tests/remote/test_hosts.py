"""Loops travel through real hosts, whatever the user's git is set to do, and nothing ever waits for a password."""

import pexpect
import pytest

from loopctl.git.transport import without_credentials
from tests.support.clones import PREFIX, another_machine, remote_refs, with_remote
from tests.support.git_servers import HANG, Relay, UnauthorizedServer, serve_with_daemon
from tests.support.gitea import PASSWORD, USER
from tests.support.hosts import all_refs, bare_repository, unstarted_loop, write_program
from tests.support.loops import configure, on_terminal, status_of, worktree_of
from tests.support.sandbox import write_files

BRANCHES = "refs/heads/loopctl/"


def empty_clone(box):
    other = another_machine(box, "other")
    other.git("init", "-q", other.repo, cwd=box.root)
    return other


def send_and_finish_elsewhere(box, other, url, **settings):
    """Return all that was printed on the way."""
    results = []
    for machine in (box, other):
        configure(machine, **settings)
        results.append(machine.loopctl("remote", "set", url))
    assert other.json("status", "--remote")["loops"] == []
    unstarted_loop(box)
    results.append(box.loopctl("handoff"))
    results.append(other.loopctl("resume", "auth", "--accept-commands"))
    assert other.git("show", "loop/auth:draft.txt") == "draft"
    assert [loop["state"] for loop in box.json("status", "--remote")["loops"]] == ["done"]
    results += [box.loopctl("remote"), box.loopctl("remote", "--json"), box.loopctl("status", "--remote", "--json")]
    results.append(box.loopctl("remote", "forget", "auth"))
    assert other.json("status", "--remote")["loops"] == []
    return "".join(result.stdout + result.stderr for result in results)


def test_a_path(box_with_each_git):
    box = box_with_each_git
    bare = bare_repository(box)

    printed = send_and_finish_elsewhere(box, empty_clone(box), bare)

    assert "Readers:   whoever can read that folder" in printed
    assert all_refs(box, bare) == []


def test_git_daemon(box_with_each_git):
    box = box_with_each_git
    bare = bare_repository(box)

    printed = send_and_finish_elsewhere(box, empty_clone(box), f"{serve_with_daemon(box, box.root)}/{bare.name}")

    assert "Readers:   ANYONE" in printed


@pytest.mark.parametrize(("private", "prefix"), [(True, PREFIX), (False, BRANCHES)])
def test_gitea_with_credentials_in_the_url(box, gitea, private, prefix):
    repository = gitea.new_repository(private=private)
    box.git("push", "-q", repository.url_with_credentials, "main")

    printed = send_and_finish_elsewhere(box, empty_clone(box), repository.url_with_credentials, remote_prefix=prefix)

    assert PASSWORD not in printed and repository.url in printed
    assert ("Readers:   ANYONE" in printed) is not private
    holding_it = [path for path in box.repo.rglob("*") if path.is_file() and PASSWORD.encode() in path.read_bytes()]
    assert holding_it == [box.repo / ".git/loopctl/remote.json"]
    assert holding_it[0].stat().st_mode & 0o077 == 0


def test_gitea_with_a_credential_helper_in_the_clones_own_config(box, gitea):
    repository = gitea.new_repository()
    helper = write_program(box.root / "helper", f"echo username={USER}; echo password={PASSWORD}")
    other = empty_clone(box)
    for machine in (box, other):
        machine.git("config", "credential.helper", helper)

    printed = send_and_finish_elsewhere(box, other, repository.url)

    assert "Readers:   whoever can read that repository" in printed


def test_an_empty_gitea_repository_would_make_a_loop_its_default_branch(box, gitea):
    repository = gitea.new_repository()
    configure(box, remote_prefix=BRANCHES)

    result = box.loopctl("remote", "set", repository.url_with_credentials, expect=1)

    assert "Push the project's own branch there first" in result.stderr
    assert box.git("ls-remote", repository.url_with_credentials) == ""


def test_a_public_repository_that_needs_a_login_to_push(box, gitea):
    result = box.loopctl("remote", "set", gitea.new_repository(private=False).url, expect=1)

    assert "never asks for a password" in result.stderr


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("https://me:secret@example.invalid/a.git", "https://example.invalid/a.git"),
        ("for 'HTTPS://secret@example.invalid': no", "for 'HTTPS://example.invalid': no"),
        ("https://me:se/cr@et@example.invalid/a.git", "https://example.invalid/a.git"),
        ("https://me@home.invalid:secret@example.invalid/a.git", "https://example.invalid/a.git"),
        ("ssh://me:secret@example.invalid/a.git", "ssh://example.invalid/a.git"),
        ("ssh://git@example.invalid:22/a.git", "ssh://git@example.invalid:22/a.git"),
        ("https://example.invalid:8443/@me/a.git", "https://example.invalid:8443/@me/a.git"),
        ("git@example.invalid:me/a.git", "git@example.invalid:me/a.git"),
    ],
)
def test_credentials_are_left_out(text, shown):
    assert without_credentials(text) == shown


def refusal_on_terminal(box, url, env):
    terminal = on_terminal(box, "remote", "set", url, columns=400, env=env)
    terminal.expect(pexpect.EOF)
    terminal.close()
    assert terminal.exitstatus == 1, terminal.before
    return terminal.before


@pytest.mark.parametrize("login", ["", "made-up-token@", "me:made-up-token@"])
def test_a_server_that_wants_a_password_gets_no_prompt(box, login):
    asker = write_program(box.root / "asker", f"touch {box.root}/asked; sleep 100")
    box.git("config", "core.askPass", asker)
    env = {"GIT_ASKPASS": str(asker), "SSH_ASKPASS": str(asker), "GIT_TERMINAL_PROMPT": "1"}

    with UnauthorizedServer() as server:
        printed = refusal_on_terminal(box, server.url.replace("//", f"//{login}"), env)

    assert "never asks for a password" in printed and "made-up-token" not in printed
    assert not (box.root / "asked").exists()


def test_ssh_finds_no_terminal_to_ask_on(box):
    script = "read answer < /dev/tty; echo 'Permission denied (publickey,password).' >&2; exit 255"
    env = {"GIT_SSH_COMMAND": str(write_program(box.root / "fake-ssh", script))}

    printed = refusal_on_terminal(box, "git@example.invalid:me/loops.git", env)

    assert "never asks for a password" in printed and "gave no answer" not in printed


def test_a_silent_host_is_given_up_on(box):
    configure(box, lease_seconds=4)
    with Relay(f"{serve_with_daemon(box, box.root)}/{bare_repository(box).name}") as relay:
        relay.mode = HANG

        assert "gave no answer" in box.loopctl("remote", "set", relay.url, expect=1).stderr


def test_the_users_settings_for_their_own_pushes_and_fetches_play_no_part(box_with_each_git):
    box = box_with_each_git
    box.git("clone", "-q", box.repo, box.root / "library")
    box.git("submodule", "-q", "add", box.root / "library", "lib")
    box.commit({"unpushed.txt": "unpushed\n"}, cwd=box.repo / "lib")
    box.git("commit", "-qam", "library")
    box.git("tag", "-am", "private", "private")
    bare = bare_repository(box)
    other = empty_clone(box)
    settings = {"push.followTags": "true", "push.gpgSign": "true", "push.pushOption": "ci.skip"}
    settings |= {"submodule.recurse": "true", "push.recurseSubmodules": "check", "fetch.prune": "true"}
    settings |= {"fetch.pruneTags": "true", "transfer.fsckObjects": "true", "commit.gpgSign": "true"}
    for machine in (box, other):
        write_program(machine.repo / ".git/hooks/pre-push", "exit 1")
        for key, value in settings.items():
            machine.git("config", key, value)
        with_remote(machine, bare)
    unstarted_loop(box)

    box.loopctl("handoff")
    other.loopctl("resume", "auth", "--no-launch", "--accept-commands")

    assert (worktree_of(other, "auth") / "draft.txt").read_text() == "draft\n"
    assert all_refs(box, bare) == remote_refs(box, bare)
    assert not (other.repo / ".git/FETCH_HEAD").exists()


def test_a_stale_lock_on_the_server_is_named_and_not_taken_for_another_machine(box):
    bare = with_remote(box)
    unstarted_loop(box)
    [ref] = remote_refs(box, bare)
    write_files(bare, {f"{ref}.lock": ""})

    result = box.loopctl("handoff", expect=1)

    assert f"{ref}.lock" in result.stderr and "delete that lock file" in result.stderr
    assert status_of(box)["state"] != "elsewhere"
    (bare / f"{ref}.lock").unlink()
    box.loopctl("handoff")
    assert (status_of(box)["state"], status_of(box)["remote"]["problem"]) == ("elsewhere", None)
