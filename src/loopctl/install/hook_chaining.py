"""Take the post-checkout file in git's own hooks folder, and keep the hook that was there running.

That earlier hook moves to `hooks.before-loopctl/`, from where ours calls it.
"""

import filecmp
import glob
import os
import stat
import zlib
from functools import partial

from loopctl.install.plan import InstallPlan, read_bytes
from loopctl.install.shims import shipped
from loopctl.repository import Repository
from loopctl.system.atomic_files import sync_folder, write_atomic

HOOK = "post-checkout"
_MARK = b"# Written by `loopctl install-hooks`"
_MARK_WITHIN_BYTES = 200
_STAGED = ".loopctl-staged"


def hooks_folder(repo: Repository) -> str:
    return os.path.join(repo.common_dir, "hooks")


def is_ours(path: str) -> bool:
    """Tell whether loopctl wrote this hook file, whether or not it was edited since."""
    if os.path.islink(path) or not os.path.isfile(path):
        return False
    content = read_bytes(path) or b""
    return _MARK in content[:_MARK_WITHIN_BYTES]


def plan_hook_file(plan: InstallPlan, hook: str) -> None:
    repo = plan.repo
    _sweep(plan)
    if os.path.lexists(hook) and not is_ours(hook):
        summary = f"move {repo.shown(hook)} to {repo.shown(_earlier_hook(repo))}, where it still runs"
        plan.add(summary, partial(_copy_aside, repo, hook))
    if not _is_as_shipped(hook):
        _plan_keeping_edits(plan, hook)
        plan.add(f"write {repo.shown(hook)}", partial(_write_ours, hook))


def plan_removing_hook_file(plan: InstallPlan) -> None:
    repo = plan.repo
    # Hook managers rename ours to .legacy or .old, as they would have renamed the earlier one.
    hooks = sorted(glob.glob(glob.escape(_usual_hook(repo)) + "*"))
    ours = [hook for hook in hooks if is_ours(hook)]
    for hook in ours:
        _plan_keeping_edits(plan, hook)
    put_back_at = _plan_putting_earlier_back(plan, hooks, ours)
    for hook in ours:
        if hook != put_back_at:
            plan.add(f"remove {repo.shown(hook)}", partial(os.unlink, hook))
    _sweep(plan)
    plan.add("", partial(_tidy, repo))


def _plan_putting_earlier_back(plan: InstallPlan, hooks: list[str], ours: list[str]) -> str | None:
    """Return the path that the earlier hook goes back to, if there is such a hook and a place for it."""
    repo = plan.repo
    earlier = _earlier_hook(repo)
    if not os.path.lexists(earlier):
        return None
    if ours or not os.path.lexists(_usual_hook(repo)):
        target = ours[0] if ours else _usual_hook(repo)
        plan.add(f"put the earlier {repo.shown(target)} back", partial(os.replace, earlier, target))
        return target
    if any(_is_same_hook(earlier, hook) for hook in hooks):
        plan.add("", partial(os.unlink, earlier))
    else:
        plan.notes.append(f"Another hook has taken the place of {repo.shown(earlier)}, so that stays where it is.")
    return None


def _is_as_shipped(hook: str) -> bool:
    return is_ours(hook) and read_bytes(hook) == shipped("git-hook") and os.access(hook, os.X_OK)


def _plan_keeping_edits(plan: InstallPlan, hook: str) -> None:
    """Plan a copy of our hook file if it was edited. People and tools append to whatever hook they find."""
    if not is_ours(hook):
        return
    content = read_bytes(hook) or b""
    if content != shipped("git-hook"):
        copy = f"{_earlier_hook(plan.repo)}.edited-{zlib.crc32(content):08x}"
        plan.write(f"keep the edited {plan.repo.shown(hook)} as {plan.repo.shown(copy)}", copy, content)


def _sweep(plan: InstallPlan) -> None:
    plan.sweep(os.path.join(hooks_folder(plan.repo), _STAGED))
    plan.sweep(_earlier_hook(plan.repo))


def _usual_hook(repo: Repository) -> str:
    return os.path.join(hooks_folder(repo), HOOK)


def _earlier_folder(repo: Repository) -> str:
    return f"{hooks_folder(repo)}.before-loopctl"


def _earlier_hook(repo: Repository) -> str:
    return os.path.join(_earlier_folder(repo), HOOK)


def _copy_aside(repo: Repository, hook: str) -> None:
    """Copy someone else's hook to where ours calls it. The original stays until ours replaces it."""
    earlier = _earlier_hook(repo)
    os.makedirs(_earlier_folder(repo), exist_ok=True)
    _link_neighbours(repo, hook)
    if os.path.lexists(earlier):
        if _is_same_hook(earlier, hook):
            return
        os.rename(earlier, _unused_name(f"{earlier}.replaced-"))
    if os.path.islink(hook):
        os.symlink(os.readlink(hook), earlier)
    else:
        write_atomic(earlier, read_bytes(hook) or b"", mode=stat.S_IMODE(os.stat(hook).st_mode))
    sync_folder(_earlier_folder(repo))


def _link_neighbours(repo: Repository, hook: str) -> None:
    """Link the hook's neighbours into its new folder, because hooks load helpers from beside themselves."""
    for name in os.listdir(hooks_folder(repo)):
        link = os.path.join(_earlier_folder(repo), name)
        if name not in (HOOK, os.path.basename(hook), _STAGED) and not os.path.lexists(link):
            os.symlink(_link_target(name), link)


def _unused_name(start: str) -> str:
    number = 1
    while os.path.lexists(f"{start}{number}"):
        number += 1
    return f"{start}{number}"


def _write_ours(hook: str) -> None:
    # Written in place, it would go through a link and overwrite the user's script.
    staged = os.path.join(os.path.dirname(hook), _STAGED)
    write_atomic(staged, shipped("git-hook"), mode=0o755)
    os.replace(staged, hook)


def _tidy(repo: Repository) -> None:
    """Remove a staged hook, the links to neighbours, and their folder if nothing else is in it."""
    staged = os.path.join(hooks_folder(repo), _STAGED)
    if os.path.exists(staged):
        os.unlink(staged)
    folder = _earlier_folder(repo)
    if not os.path.isdir(folder):
        return
    for name in os.listdir(folder):
        path = os.path.join(folder, name)
        if os.path.islink(path) and os.readlink(path) == _link_target(name):
            os.unlink(path)
    if not os.listdir(folder):
        os.rmdir(folder)


def _link_target(name: str) -> str:
    return os.path.join(os.pardir, "hooks", name)


def _is_same_hook(one: str, other: str) -> bool:
    if os.path.islink(one) and os.path.islink(other):
        return os.readlink(one) == os.readlink(other)
    if os.path.islink(one) or os.path.islink(other):
        return False
    return filecmp.cmp(one, other, shallow=False)
