"""Choose the remotes for a pull request, read their URLs, and push one branch."""

import re
from typing import NamedTuple

from loopctl.errors import LoopctlError
from loopctl.git.program import GitError, run_git, try_git
from loopctl.repository import Repository
from loopctl.system.printable import argument

_URL_FORMS = (
    re.compile(r"(?P<scheme>[a-z+]+)://(?:[^/]*@)?(?P<host>\w[\w.-]*)(?::\d+)?/(?P<path>.+)"),
    re.compile(r"(?P<scheme>)(?:[^/:]*@)?(?P<host>\w[\w.-]*):/?(?P<path>.+)"),
)
_OWNER_AND_NAME = re.compile(r"(?P<owner>\w[\w.-]*)/(?P<name>[\w.-]+?)(?:\.git)?/?")
_SIGNS_OF_OTHERS_COMMITS = ("(fetch first)", "(non-fast-forward)")


class Remotes(NamedTuple):
    target: str
    """The one that has the base."""
    push_to: str
    """Another than `target` for someone who works in a fork."""


class Hosted(NamedTuple):
    """A repository on a server. It holds none of the credentials that its URL may."""

    host: str
    owner: str
    name: str
    over_ssh: bool = False

    def __str__(self) -> str:
        return f"{self.host}/{self.owner}/{self.name}"


def choose_remotes(repo: Repository, branch: str, base: str) -> Remotes:
    known = (try_git(repo.root, "remote") or "").splitlines()
    if not known:
        raise LoopctlError(
            "This repository has no remote to push to",
            "Add one with `git remote add origin URL`, or land the work here with `loopctl merge`.",
        )

    def first_known(*names: str | None) -> str:
        return next((name for name in names if name in known), "")

    def setting(key: str) -> str | None:
        return try_git(repo.root, "config", "--get", key)

    only_one = known[0] if len(known) == 1 else None
    push_to = first_known(setting(f"branch.{branch}.pushRemote"), setting("remote.pushDefault"))
    target = first_known(setting(f"branch.{base}.remote"), "origin", only_one, push_to)
    if not target:
        raise LoopctlError(
            f"It is not clear which remote to push to: {', '.join(known)}",
            "Choose one with `git config remote.pushDefault NAME`.",
        )
    return Remotes(target, push_to or target)


def hosted_at(repo: Repository, remote: str) -> Hosted | None:
    return parse_url(try_git(repo.root, "remote", "get-url", "--", remote) or "")


def parse_url(url: str) -> Hosted | None:
    """Return None for a folder, and for a URL whose path is not OWNER/NAME as on GitHub."""
    for form in _URL_FORMS:
        parts = form.fullmatch(url)
        if parts and (path := _OWNER_AND_NAME.fullmatch(parts["path"])):
            over_ssh = not parts["scheme"] or "ssh" in parts["scheme"]
            return Hosted(parts["host"].lower(), path["owner"], path["name"], over_ssh)
    return None


def push_branch(checkout: str, remote: str, branch: str, tip: str) -> None:
    """Push this commit and nothing else, whatever the user's settings would add. Their pre-push hook runs."""
    no_mirror = ("-c", f"remote.{remote}.mirror=false")
    only_this = ("--no-follow-tags", "--recurse-submodules=no")
    try:
        run_git(
            checkout, *no_mirror, "push", *only_this, "--", remote, f"{tip}:refs/heads/{branch}", env={"LANGUAGE": "en"}
        )
    except GitError as error:
        if not any(sign in error.stderr for sign in _SIGNS_OF_OTHERS_COMMITS):
            raise
        pull = f"git pull --no-rebase {argument(remote)} {argument(branch)}"
        raise LoopctlError(
            f"Nothing was pushed, because {branch} on {remote} has commits that the loop's branch lacks",
            f"Take them in with `{pull}` in the loop's worktree, then run the command again.\n"
            "If they are an earlier loop's and not wanted, delete that branch on the remote.",
        ) from None
