"""Do what an agent's hook is for: record the conversation, save a checkpoint, and let a bound loop go on."""

import _signal  # type: ignore[import-not-found]  # `signal` would import enum.
import os
import time

from loopctl.agents.conversation_registry import Conversation, forget_old_conversations, update_conversation
from loopctl.agents.hook_protocol import HookProtocol, Payload
from loopctl.agents.registry import hooks_of
from loopctl.config import Config
from loopctl.errors import BadFileError, LoopctlError
from loopctl.hooks.failure_guard import Guard
from loopctl.hooks.hook_input import read_hook_input
from loopctl.loops.save_state import save_for_agent
from loopctl.repository import Repository, find_repository, is_inside
from loopctl.system.process_identity import BIND, RUN_MARK, identify

_SAVE_SECONDS = 25
_LOCK_SECONDS = 2.0


def on_agent_event(guard: Guard, agent: str, event: str, stamp: str) -> str:
    """Return the hook's standard output. `stamp` is the shim's throttle file, for a tool call."""
    _signal.alarm(_SAVE_SECONDS)
    repo = find_repository(guard.data_folder)
    config = guard.load_config(repo)
    if stamp and not guard.probe:
        with guard:
            _start_throttle(stamp, config.hook_throttle_seconds)
    protocol = hooks_of(agent)
    payload = _read_payload(guard, protocol, event)

    worktree = None
    with guard:
        worktree = _find_worktree(repo, payload)
    conversation = None
    if payload.conversation and not guard.probe:
        with guard:
            conversation = _record_conversation(repo, agent, event, payload, worktree)
    if worktree:
        with guard:
            _save(guard, repo, config, worktree, event)
    _signal.alarm(0)  # What follows may run the user's verify command, which has its own time-out.

    if conversation is None or not _concerns_loops(event, conversation):
        return ""
    from loopctl.hooks.loop_answer import answer_about_loops

    answer = answer_about_loops(repo, config, event, payload, conversation)
    return protocol.render_reply(event, carry_on=answer.carry_on, context=answer.context, message=answer.message)


def _start_throttle(stamp: str, seconds: int) -> None:
    """Date two files for the shim, which compares their times with the present: one now, and one at the end."""
    os.makedirs(os.path.dirname(stamp), exist_ok=True)
    until = time.time() + seconds if seconds else 0
    _touch(stamp)
    _touch(f"{stamp}.until", (until, until))


def _touch(path: str, times: tuple[float, float] | None = None) -> None:
    os.close(os.open(path, os.O_WRONLY | os.O_CREAT, 0o666))
    os.utime(path, times)


def _read_payload(guard: Guard, protocol: HookProtocol, event: str) -> Payload:
    """Take bad input for empty input, so that the work is saved all the same."""
    with guard:
        return protocol.read_payload(event, read_hook_input())
    return protocol.read_payload(event, {})


def _find_worktree(repo: Repository, payload: Payload) -> str:
    """Find the checkout of this repository that the agent is in, or else the one that it was started in."""
    folder = payload.cwd or os.getcwd()
    if _is_in_deleted_worktree(repo, folder):
        # The checkout around a deleted worktree is not where the agent worked.
        raise LoopctlError(f"the worktree that held {folder} is gone")
    checkout = _checkout_around(repo, folder)
    if not checkout and payload.project:
        checkout = _checkout_around(repo, payload.project)
    if not checkout:
        raise LoopctlError(f"{folder} is in no checkout of this repository")
    return checkout


def _is_in_deleted_worktree(repo: Repository, folder: str) -> bool:
    if os.path.isdir(folder):
        return False
    deleted = [path for path in repo.linked_worktrees() if not os.path.isdir(path)]
    return any(is_inside(os.path.realpath(folder), path) for path in deleted)


def _checkout_around(repo: Repository, folder: str) -> str | None:
    """Find this repository's checkout around a folder, looking past submodules and nested repositories."""
    while True:
        try:
            found = find_repository(folder)
        except LoopctlError:
            return None
        if found.common_dir == repo.common_dir:
            return found.checkout
        folder = os.path.dirname(found.checkout or found.common_dir)
        if folder == os.sep:
            return None


def _record_conversation(
    repo: Repository, agent: str, event: str, payload: Payload, worktree: str | None
) -> Conversation:
    # What this hook couldn't find out stays as an earlier one recorded it.
    process = identify(payload.pid) if payload.pid else None
    relative_worktree = repo.relative(worktree) if worktree else None
    conversation = update_conversation(
        repo, payload.conversation, agent=agent, process=process, worktree=relative_worktree, ended=payload.ended
    )
    if event == "start":
        forget_old_conversations(repo)
    return conversation


def _save(guard: Guard, repo: Repository, config: Config, worktree: str, event: str) -> None:
    failures = save_for_agent(repo, config, worktree, reason=f"{event} hook", wait=_LOCK_SECONDS)
    for failure in failures:
        guard.log(failure)
    # A loop's broken state file is logged, but it stops no checkpoint.
    was_saved = all(isinstance(failure, BadFileError) for failure in failures)
    if guard.probe and was_saved:
        guard.answer_probe("saved")


def _concerns_loops(event: str, conversation: Conversation) -> bool:
    """Tell whether a loop may have something to say, since only then is the driver worth importing."""
    has_headless_driver = os.environ.get(RUN_MARK)
    if has_headless_driver:
        return False
    if event == "start":
        return True
    is_bound = bool(conversation.loop or os.environ.get(BIND))
    return is_bound and event in ("stop", "end")
