"""For the commands that change a stopped loop: have the remote's copy follow, where there is one."""

from contextlib import AbstractContextManager, nullcontext

from loopctl.config import Config
from loopctl.loops.discovery import LoopEntry
from loopctl.remote.address import has_remote
from loopctl.repository import Repository


def changing_loop(repo: Repository, config: Config, entry: LoopEntry, *, dry_run: bool) -> AbstractContextManager[None]:
    if dry_run or not has_remote(repo):
        return nullcontext()
    # Without a remote, these imports are spared.
    from loopctl.cli.render.progress import Terminal
    from loopctl.operations.remote.share_change import sharing_change

    return sharing_change(repo, config, entry, Terminal())
