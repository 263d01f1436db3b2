"""Find, open and edit pull requests with GitHub's `gh`."""

import json
import os
import shutil
import subprocess
from typing import NamedTuple

from loopctl.errors import LoopctlError
from loopctl.git.program import clean_environment
from loopctl.loops.pull_request import as_url
from loopctl.operations.pr.remotes import Hosted

_TIMEOUT_SECONDS = 120
_FIELDS = "number,url,state,body,baseRefName,headRefOid,headRepositoryOwner"
_STDERR_SHOWN = 2000
_WOULD_ALTER_OUTPUT = ("GH_FORCE_TTY", "CLICOLOR_FORCE")
_OTHER_NAMES = {"ssh.github.com": "github.com", "www.github.com": "github.com"}


class GhError(LoopctlError):
    kind = "gh"


class PullRequest(NamedTuple):
    number: int
    url: str
    state: str
    """OPEN, CLOSED or MERGED."""
    body: str
    base: str
    tip: str


class GitHub:
    """The pull requests from one branch of `source` into `target`. The two differ for a fork."""

    def __init__(self, target: Hosted, source: Hosted, branch: str) -> None:
        self._target = target
        self._repo_flag = f"--repo={target}"
        self._owner = source.owner
        self._branch = branch
        is_fork = source.owner.lower() != target.owner.lower()
        self._head = f"{source.owner}:{branch}" if is_fork else branch

    def pull_requests(self) -> list[PullRequest]:
        """List them newest first. A stranger's fork may have a branch of the same name, which is passed over."""
        answer = _gh("pr", "list", self._repo_flag, f"--head={self._branch}", "--state=all", f"--json={_FIELDS}")
        try:
            return [
                PullRequest(*(found[key] for key in ("number", "url", "state", "body", "baseRefName", "headRefOid")))
                for found in json.loads(answer)
                if (found["headRepositoryOwner"] or {}).get("login", "").lower() == self._owner.lower()
            ]
        except (ValueError, KeyError, TypeError):
            raise GhError("`gh pr list` gave an answer that can't be read", "Upgrade gh.") from None

    def create(self, base: str, title: str, body: str) -> str:
        """Return the URL. With --head, gh itself pushes nothing."""
        flags = (self._repo_flag, f"--head={self._head}", f"--base={base}", f"--title={title}", "--body-file=-")
        url = as_url(_gh("pr", "create", *flags, input=body).strip().rpartition("\n")[2])
        if not url:
            raise GhError("`gh pr create` named no pull request", "Run the command again to look for it.")
        return url

    def set_body(self, pull_request: PullRequest, body: str) -> None:
        # `gh pr edit` reads more than it changes, such as projects, and so has more ways to fail than this one call.
        target = self._target
        path = f"repos/{target.owner}/{target.name}/pulls/{pull_request.number}"
        _gh("api", path, f"--hostname={target.host}", "--method=PATCH", "--input=-", input=json.dumps({"body": body}))


def is_installed() -> bool:
    return shutil.which("gh") is not None


def is_logged_in(host: str) -> bool:
    """gh sends nothing to a host that it doesn't know, so this is safe to ask of one that is no GitHub."""
    # Without --active, which older versions lack, a second account that has expired makes the answer "no".
    for flags in (["--active"], []):
        try:
            _gh("auth", "status", f"--hostname={host}", *flags)
        except GhError:
            continue
        return True
    return False


def with_real_host(hosted: Hosted) -> Hosted:
    """Replace an alias from the user's ssh settings, as people with two accounts have. `ssh -G` connects nowhere."""
    host = hosted.host
    if hosted.over_ssh and shutil.which("ssh"):
        for line in _run(["ssh", "-G", host], "").stdout.splitlines():
            if line.startswith("hostname "):
                host = line.removeprefix("hostname ")
    return hosted._replace(host=_OTHER_NAMES.get(host, host))


def _gh(*arguments: str, input: str = "") -> str:
    result = _run(["gh", *arguments], input)
    if result.returncode != 0:
        complaint = result.stderr.strip()[-_STDERR_SHOWN:] or f"exit code {result.returncode}"
        raise GhError(f"`gh {' '.join(arguments[:2])}` failed: {complaint}", "Mend that, then run the command again.")
    return result.stdout


def _run(argv: list[str], input: str) -> subprocess.CompletedProcess[str]:
    environment = {name: value for name, value in clean_environment().items() if name not in _WOULD_ALTER_OUTPUT}
    try:
        # It runs outside the repository, since it is told all it needs and must not go by what is checked out.
        return subprocess.run(
            argv,
            cwd=os.sep,
            env={**environment, "GH_PROMPT_DISABLED": "1", "NO_COLOR": "1"},
            input=input,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_TIMEOUT_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise GhError(f"`{argv[0]}` gave no answer in time", "Run the command again.") from None
