"""`python -m tests.support.store_repository` adds this format version's repository to fixtures/stored/."""

import shutil
import tarfile
import tempfile
from pathlib import Path

from loopctl.system.versioned_json import FORMAT_VERSION
from tests.support.loops import add_phases, add_ralph, phases_worktree
from tests.support.sandbox import Sandbox, write_files
from tests.support.tools import FIXTURES

AGENT = """sh -c '[ $LOOPCTL_STEP = task:1 ] || [ -e go ] && echo "Did it <promise>$LOOPCTL_PROMISE</promise>"; :'"""


def populate(box):
    write_files(box.repo, {".git/loopctl/config.toml": "# Mine\nidle_turns = 2\n"})
    write_files(box.root, {"auth.md": "- [ ] Model\n- [ ] Routes\n"})
    box.loopctl("start", box.root / "auth.md", "--agent-cmd", AGENT, "--verify", "test -f README.md", expect=5)
    auth = box.repo / ".claude/worktrees/loop-auth"
    box.commit({"model.py": "committed\n"}, cwd=auth)
    write_files(auth, {"model.py": "first draft\n"})
    box.loopctl("checkpoint", "-m", "first draft", cwd=auth)
    write_files(auth, {"model.py": "staged\n"})
    box.git("add", "model.py", cwd=auth)
    write_files(auth, {"model.py": "unstaged\n", "notes é.bin": b"\0\xff", ".env": "left out"})
    box.loopctl("checkpoint", cwd=auth)

    add_phases(box)
    box.loopctl("resume", "dark-mode", "--no-launch", "--pr")
    write_files(phases_worktree(box), {"dark.css": "half\n"})
    ralph = add_ralph(box.repo)
    box.loopctl("install-hooks")
    box.loopctl("checkpoint")
    ralph.unlink()
    shutil.rmtree(box.repo / ".claude/worktrees")
    shutil.rmtree(box.repo / ".claude/loop")
    for command in ("worktree prune", "branch -D loop/auth", "gc -q --prune=now"):
        box.git(*command.split())
    # It names the installation that wrote it. Without it the shims must find the present one, as after an upgrade.
    (box.repo / ".git/loopctl/installation").unlink()


def anonymous(member):
    return None if member.name.endswith(".sample") else member.replace(uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="stored-", dir="/tmp") as folder:
        populate(box := Sandbox(Path(folder), "/usr/bin:/bin").init())
        (FIXTURES / "stored").mkdir(exist_ok=True)
        # A released version's file is never written again.
        with tarfile.open(FIXTURES / f"stored/version-{FORMAT_VERSION}.tar.gz", "x:gz") as archive:
            archive.add(box.repo, "repo", filter=anonymous)
