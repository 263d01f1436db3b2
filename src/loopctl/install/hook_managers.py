"""One line of ours in a file that husky, lefthook or git-lfs keeps when it installs its hooks again."""

import os
import re

import yaml

from loopctl.install.hook_commands import manager_line
from loopctl.install.ledger import Ledger
from loopctl.install.plan import Plan, read_bytes
from loopctl.system.text_files import TextFile, read_text

_KIND = "manager"
_MARK = " # added by loopctl"
_OUR_LINE = re.compile(rf"^.*{_MARK}\r?\n", re.MULTILINE)
_FIRST_STATEMENT = re.compile(r"^(?![ \t]*(#.*|---.*|\r)?\n)", re.MULTILINE)

_LEFTHOOK_RUN = manager_line("{0}")
_LEFTHOOK_FILES = [
    f"{name}.{suffix}"
    for name in ("lefthook-local", ".lefthook-local", ".config/lefthook-local")
    for suffix in ("yml", "yaml", "toml", "json", "jsonc")
]

_LFS_HOOK = re.compile(rb'#!/bin/sh\ncommand -v git-lfs [^\n]*\ngit lfs post-checkout "\$@"\n')
# git-lfs knows its hook by the first 1024 bytes, less blank lines, and `git lfs install` fails over any other.
_AFTER_LFS = b"\n" * 1024 + f"lfs_status=$?; {manager_line()}; exit $lfs_status{_MARK}\n".encode()


def plan_husky(plan: Plan, ledger: Ledger, script: str) -> None:
    file = _read(script)
    summary = f"add a line to {plan.repo.shown(script)}"
    ledger.put(summary, script, file.encode_raw(_with_line(file, manager_line())), kind=_KIND)


def plan_lefthook(plan: Plan, ledger: Ledger) -> None:
    candidates = [os.path.join(plan.repo.root, name) for name in _LEFTHOOK_FILES]
    path = next(filter(os.path.exists, candidates), candidates[0])
    file = _read(path)
    edited = _with_line(file, f"post-checkout: {{commands: {{loopctl: {{run: '{_LEFTHOOK_RUN}'}}}}}}")
    if path.endswith(("yml", "yaml")) and _adds_one_key(_OUR_LINE.sub("", file.raw), edited):
        ledger.put(f"add a line to {plan.repo.shown(path)}", path, file.encode_raw(edited), kind=_KIND)
    elif "/loopctl/post-checkout" not in file.raw:
        plan.notes.append(f"Add a post-checkout command to {plan.repo.shown(path)} that runs: {_LEFTHOOK_RUN}")


def is_lfs_hook(content: bytes) -> bool:
    return bool(_LFS_HOOK.fullmatch(content.removesuffix(_AFTER_LFS)))


def plan_lfs(plan: Plan, hook: str) -> None:
    content = (read_bytes(hook) or b"").removesuffix(_AFTER_LFS)
    plan.write(f"add a line to git-lfs's {plan.repo.shown(hook)}", hook, content + _AFTER_LFS)


def plan_removing_lfs_line(plan: Plan, hook: str) -> None:
    if _AFTER_LFS in (content := read_bytes(hook) or b""):
        plan.write(f"remove our line from {plan.repo.shown(hook)}", hook, content.replace(_AFTER_LFS, b""))


def plan_removing_lines(plan: Plan, ledger: Ledger) -> None:
    for path in ledger.paths(_KIND):
        file = _read(path)
        rest = _OUR_LINE.sub("", file.raw)
        stays = os.path.exists(path) and (rest or not ledger.entry(path)["created"])
        ledger.take_back(
            f"remove our line from {plan.repo.shown(path)}", path, file.encode_raw(rest) if stays else None
        )


def _read(path: str) -> TextFile:
    return read_text(path) if os.path.exists(path) else TextFile(path)


def _with_line(file: TextFile, line: str) -> str:
    """Ours goes first, because a script may exit early."""
    if _OUR_LINE.search(file.raw):
        return file.raw
    return _FIRST_STATEMENT.sub(lambda _: line + _MARK + file.newline, file.raw, count=1)


def _adds_one_key(before: str, after: str) -> bool:
    try:
        old, new = yaml.safe_load(before) or {}, yaml.safe_load(after)
    except (yaml.YAMLError, ValueError, RecursionError):
        return False
    return isinstance(old, dict) and isinstance(new, dict) and list(new.keys() - old.keys()) == ["post-checkout"]
