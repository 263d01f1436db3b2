"""Take a post-checkout file in git's own hooks folder, and keep the hook that was there running."""

import filecmp
import glob
import itertools
import os
import zlib
from functools import partial

from loopctl.install.plan import Plan, read_bytes
from loopctl.install.shims import shipped
from loopctl.repository import Repository
from loopctl.system.atomic_files import sync_folder, write_atomic

HOOK = "post-checkout"
_MARK = b"# Written by `loopctl install-hooks`"
_STAGED = ".loopctl-staged"


def hooks_folder(repo: Repository) -> str:
    return os.path.join(repo.common_dir, "hooks")


def is_ours(path: str) -> bool:
    return not os.path.islink(path) and os.path.isfile(path) and _MARK in (read_bytes(path) or b"")[:200]


def plan_hook_file(plan: Plan, place: str) -> None:
    repo = plan.repo
    _sweep(plan)
    if os.path.lexists(place) and not is_ours(place):
        summary = f"move {repo.shown(place)} to {repo.shown(_earlier_hook(repo))}, where it still runs"
        plan.add(summary, partial(_copy_aside, repo, place))
    if not (is_ours(place) and read_bytes(place) == shipped("git-hook") and os.access(place, os.X_OK)):
        _plan_keeping_edits(plan, place)
        plan.add(f"write {repo.shown(place)}", partial(_write_ours, place))


def plan_removing_hook_file(plan: Plan) -> None:
    repo = plan.repo
    usual, earlier = os.path.join(hooks_folder(repo), HOOK), _earlier_hook(repo)
    # Hook managers rename ours to .legacy or .old, as they would have renamed the earlier one.
    places = sorted(glob.glob(glob.escape(usual) + "*"))
    ours = [place for place in places if is_ours(place)]
    for place in ours:
        _plan_keeping_edits(plan, place)
    if os.path.lexists(earlier):
        if ours or not os.path.lexists(usual):
            place = ours.pop(0) if ours else usual
            plan.add(f"put the earlier {repo.shown(place)} back", partial(os.replace, earlier, place))
        elif any(_same_hook(earlier, place) for place in places):
            plan.add("", partial(os.unlink, earlier))
        else:
            plan.notes.append(f"Another hook has taken the place of {repo.shown(earlier)}, so that stays where it is.")
    for place in ours:
        plan.add(f"remove {repo.shown(place)}", partial(os.unlink, place))
    _sweep(plan)
    plan.add("", partial(_tidy, repo))


def _plan_keeping_edits(plan: Plan, place: str) -> None:
    """People and tools append to whatever hook they find."""
    if is_ours(place) and (content := read_bytes(place) or b"") != shipped("git-hook"):
        copy = f"{_earlier_hook(plan.repo)}.edited-{zlib.crc32(content):08x}"
        plan.write(f"keep the edited {plan.repo.shown(place)} as {plan.repo.shown(copy)}", copy, content)


def _sweep(plan: Plan) -> None:
    plan.sweep(os.path.join(hooks_folder(plan.repo), _STAGED))
    plan.sweep(_earlier_hook(plan.repo))


def _earlier_hook(repo: Repository) -> str:
    return os.path.join(f"{hooks_folder(repo)}.before-loopctl", HOOK)


def _copy_aside(repo: Repository, place: str) -> None:
    earlier = _earlier_hook(repo)
    folder = os.path.dirname(earlier)
    os.makedirs(folder, exist_ok=True)
    # Hooks load helpers from beside themselves.
    for name in os.listdir(hooks_folder(repo)):
        link = os.path.join(folder, name)
        if name not in (HOOK, os.path.basename(place), _STAGED) and not os.path.lexists(link):
            os.symlink(_link_target(name), link)
    if os.path.lexists(earlier) and not _same_hook(earlier, place):
        numbered = (f"{earlier}.replaced-{number}" for number in itertools.count(1))
        os.rename(earlier, next(name for name in numbered if not os.path.lexists(name)))
    if os.path.lexists(earlier):
        return
    if os.path.islink(place):
        os.symlink(os.readlink(place), earlier)
    else:
        write_atomic(earlier, read_bytes(place) or b"", mode=os.stat(place).st_mode & 0o7777)
    sync_folder(folder)


def _write_ours(place: str) -> None:
    # Written in place, it would go through a link and overwrite the user's script.
    staged = os.path.join(os.path.dirname(place), _STAGED)
    write_atomic(staged, shipped("git-hook"), mode=0o755)
    os.replace(staged, place)


def _tidy(repo: Repository) -> None:
    if os.path.exists(staged := os.path.join(hooks_folder(repo), _STAGED)):
        os.unlink(staged)
    if not os.path.isdir(folder := os.path.dirname(_earlier_hook(repo))):
        return
    for name in os.listdir(folder):
        path = os.path.join(folder, name)
        if os.path.islink(path) and os.readlink(path) == _link_target(name):
            os.unlink(path)
    if not os.listdir(folder):
        os.rmdir(folder)


def _link_target(name: str) -> str:
    return os.path.join(os.pardir, "hooks", name)


def _same_hook(one: str, other: str) -> bool:
    if os.path.islink(one) or os.path.islink(other):
        return os.path.islink(one) and os.path.islink(other) and os.readlink(one) == os.readlink(other)
    return filecmp.cmp(one, other, shallow=False)
