"""Keep commands that change or push a loop in step with the remote. A clone that has none is spared the imports."""

from contextlib import AbstractContextManager, nullcontext

from loopctl.config import Config
from loopctl.loops.discovery import LoopEntry
from loopctl.remote.address import has_remote
from loopctl.repository import Repository


def changing_loop(
    repo: Repository, config: Config, entry: LoopEntry, *, dry_run: bool, survives_return: bool = False
) -> AbstractContextManager[None]:
    if dry_run or not has_remote(repo):
        return nullcontext()
    from loopctl.cli.render.progress import Terminal
    from loopctl.operations.remote.share_change import sharing_change

    return sharing_change(repo, config, entry, Terminal(), survives_return=survives_return)


def pushing_loop(
    repo: Repository, config: Config, entry: LoopEntry, *, offline: bool, dry_run: bool
) -> AbstractContextManager[None]:
    if not has_remote(repo):
        return nullcontext()
    from loopctl.cli.render.progress import Terminal
    from loopctl.driver.remote_lease import leased_unless_driven, refuse_if_moved

    if not offline:
        refuse_if_moved(repo, config, entry)
    return nullcontext() if dry_run else leased_unless_driven(repo, config, entry, Terminal(), offline=offline)
