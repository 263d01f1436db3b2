"""Put one line of ours into a file that husky, lefthook or git-lfs keeps when it installs its hooks again."""

import os
import re

import yaml

from loopctl.install.hook_commands import manager_line
from loopctl.install.ledger import Ledger
from loopctl.install.plan import InstallPlan, read_bytes
from loopctl.system.text_files import TextFile, read_text

CALLS_OUR_SHIM = "/loopctl/post-checkout"
"""This text shows that a file has our line, also where the user put it in by hand."""

_KIND = "manager"
_MARK = " # added by loopctl"
_OUR_LINE = re.compile(rf"^.*{_MARK}\r?\n", re.MULTILINE)
# This matches at the start of a line that is not blank, a comment or YAML's `---`.
_STATEMENT = re.compile(r"^(?![ \t]*(#.*|---.*|\r)?\n)", re.MULTILINE)

_LEFTHOOK_RUN = manager_line("{0}")
_LEFTHOOK_LINE = "post-checkout: {commands: {loopctl: {run: '" + _LEFTHOOK_RUN + "'}}}"
_LEFTHOOK_NAMES = ("lefthook-local", ".lefthook-local", ".config/lefthook-local")
_LEFTHOOK_SUFFIXES = ("yml", "yaml", "toml", "json", "jsonc")

_LFS_HOOK = re.compile(rb'#!/bin/sh\ncommand -v git-lfs [^\n]*\ngit lfs post-checkout "\$@"\n')
# git-lfs knows its hook by the first 1024 bytes, less blank lines, and `git lfs install` fails over any other.
_AFTER_LFS = b"\n" * 1024 + f"lfs_status=$?; {manager_line()}; exit $lfs_status{_MARK}\n".encode()


def plan_husky(plan: InstallPlan, ledger: Ledger, script: str) -> None:
    file = _read_or_empty(script)
    edited = _with_line(file, manager_line())
    ledger.put(f"add a line to {plan.repo.shown(script)}", script, file.encode_raw(edited), kind=_KIND)


def plan_lefthook(plan: InstallPlan, ledger: Ledger) -> None:
    """Plan our line in lefthook's local file, or ask the user for it where one line can't safely be added."""
    path = _lefthook_file(plan.repo.root)
    file = _read_or_empty(path)
    edited = _with_line(file, _LEFTHOOK_LINE)
    if path.endswith((".yml", ".yaml")) and _adds_only_our_key(_without_line(file), edited):
        ledger.put(f"add a line to {plan.repo.shown(path)}", path, file.encode_raw(edited), kind=_KIND)
    elif CALLS_OUR_SHIM not in file.raw:
        plan.notes.append(f"Add a post-checkout command to {plan.repo.shown(path)} that runs: {_LEFTHOOK_RUN}")


def plan_removing_lines(plan: InstallPlan, ledger: Ledger) -> None:
    """Plan to take our line out of husky's and lefthook's files."""
    for path in ledger.paths(_KIND):
        file = _read_or_empty(path)
        rest = _without_line(file)
        was_only_ours = not rest and ledger.entry(path).get("created")
        summary = f"remove our line from {plan.repo.shown(path)}"
        if was_only_ours or not os.path.exists(path):
            ledger.take_back(summary, path, None)
        else:
            ledger.take_back(summary, path, file.encode_raw(rest))


def is_lfs_hook(hook: str) -> bool:
    """Tell whether the file is git-lfs's own hook, with or without our line."""
    return not os.path.islink(hook) and bool(_LFS_HOOK.fullmatch(_lfs_part(hook)))


def plan_lfs(plan: InstallPlan, hook: str) -> None:
    plan.write(f"add a line to git-lfs's {plan.repo.shown(hook)}", hook, _lfs_part(hook) + _AFTER_LFS)


def plan_removing_lfs_line(plan: InstallPlan, hook: str) -> None:
    content = read_bytes(hook) or b""
    if _AFTER_LFS in content:
        plan.write(f"remove our line from {plan.repo.shown(hook)}", hook, content.replace(_AFTER_LFS, b""))


def _lfs_part(hook: str) -> bytes:
    content = read_bytes(hook) or b""
    return content.removesuffix(_AFTER_LFS)


def _lefthook_file(root: str) -> str:
    """Return the local file that lefthook reads, or the usual name for a new one."""
    for name in _LEFTHOOK_NAMES:
        for suffix in _LEFTHOOK_SUFFIXES:
            path = os.path.join(root, f"{name}.{suffix}")
            if os.path.exists(path):
                return path
    return os.path.join(root, "lefthook-local.yml")


def _read_or_empty(path: str) -> TextFile:
    return read_text(path) if os.path.exists(path) else TextFile(path)


def _with_line(file: TextFile, line: str) -> str:
    """Return the file's text with our line before the first statement, because a script may exit early."""
    if _OUR_LINE.search(file.raw):
        return file.raw
    ours = line + _MARK + file.newline
    return _STATEMENT.sub(lambda _: ours, file.raw, count=1)


def _without_line(file: TextFile) -> str:
    return _OUR_LINE.sub("", file.raw)


def _adds_only_our_key(before: str, after: str) -> bool:
    try:
        old = yaml.safe_load(before) or {}
        new = yaml.safe_load(after)
    except (yaml.YAMLError, ValueError, RecursionError):
        return False
    if not isinstance(old, dict) or not isinstance(new, dict):
        return False
    return new.keys() - old.keys() == {"post-checkout"}
