"""Do what an agent's hook is for: record the conversation, save a checkpoint, and let a bound loop go on."""

import _signal  # type: ignore[import-not-found]  # `signal` would import enum.
import os

from loopctl.agents.conversation_registry import Conversation, forget_old_conversations, update_conversation
from loopctl.agents.hook_protocol import AFTER_TOOL, AROUND_ACTIONS, BEFORE_ACTING, HOOK_EVENTS, HookProtocol, Payload
from loopctl.agents.registry import hooks_of
from loopctl.config import Config
from loopctl.errors import BadFileError, LoopctlError
from loopctl.hooks.borrowed_hooks import borrower_of, is_redundant
from loopctl.hooks.failure_guard import Guard
from loopctl.hooks.fall_through import repair_if_emptied, set_ceiling_for_commands
from loopctl.hooks.hook_input import read_hook_input
from loopctl.hooks.throttle import update_throttle
from loopctl.hooks.waiting_messages import waiting_messages
from loopctl.loops.save_state import save_for_agent
from loopctl.repository import Repository, find_repository, is_inside
from loopctl.system.process_identity import BIND, RUN_MARK, identify

_SAVE_SECONDS = 25
_SAVE_SECONDS_BEFORE_ACTING = HOOK_EVENTS["command"] - 5
_LOCK_SECONDS = 2.0
_LOCK_SECONDS_AFTER_COMMAND = 15.0
_LOCK_SECONDS_BEFORE_ACTING = 60.0


def on_agent_event(guard: Guard, agent: str, event: str, stamp: str) -> str:
    """Return the hook's standard output. `stamp` is the shim's throttle file, for a tool call."""
    _signal.alarm(_SAVE_SECONDS_BEFORE_ACTING if event in BEFORE_ACTING else _SAVE_SECONDS)
    if not guard.probe and (borrower := borrower_of(agent)):
        if is_redundant(borrower, event):
            return ""
        agent = borrower
    repo = find_repository(guard.data_folder)
    config = guard.load_config(repo)
    protocol = hooks_of(agent)
    payload = _read_payload(guard, protocol, event)
    if not guard.probe:
        with guard:
            update_throttle(guard.data_folder, stamp, event, payload, config.hook_throttle_seconds)
    conversation = _record_and_save(guard, repo, config, agent, event, payload)
    _signal.alarm(0)  # What follows may run the user's verify command, which has its own time-out.

    if event in AFTER_TOOL:
        # This comes last, so that a message is not taken by a hook that is then cut off.
        return protocol.render_reply(event, context=waiting_messages(repo, protocol, payload, conversation))
    if conversation is None or not _concerns_loops(event, conversation):
        return ""
    from loopctl.hooks.loop_answer import answer_about_loops

    answer = answer_about_loops(repo, config, event, payload, conversation)
    return protocol.render_reply(event, carry_on=answer.carry_on, context=answer.context, message=answer.message)


def _record_and_save(
    guard: Guard, repo: Repository, config: Config, agent: str, event: str, payload: Payload
) -> Conversation | None:
    """Each part is guarded on its own, so that one which fails stops no other."""
    worktree = None
    with guard:
        worktree = _find_worktree(repo, payload)
    conversation = None
    if payload.conversation and not guard.probe and not _is_only_for_a_turn(event):
        with guard:
            conversation = _record_conversation(repo, agent, event, payload, worktree)
    if worktree:
        with guard:
            _repair_before_command(guard, repo, config, worktree, event)
            _save(guard, repo, config, worktree, event, payload)
    if worktree and _may_reach_main_checkout(repo, worktree, payload.command):
        with guard:
            _save(guard, repo, config, repo.root, event, payload)
    if conversation and conversation.loop and event in AROUND_ACTIONS:
        with guard:
            _protect_bound_loop(guard, repo, config, conversation, event, payload)
    if event == "start" and worktree and conversation and not _has_driver():
        with guard:
            if script := hooks_of(agent).shell_setup_file(conversation.id):
                set_ceiling_for_commands(repo, worktree, script)
    return conversation


def _has_driver() -> bool:
    """Tell whether a loopctl process started the agent, and so watches its worktree and has set git's ceiling."""
    return bool(os.environ.get(RUN_MARK) or os.environ.get(BIND))


def _is_only_for_a_turn(event: str) -> bool:
    """A headless driver adds these hooks alone. With none for its start and end, a conversation's record would stay."""
    return event in AROUND_ACTIONS and bool(os.environ.get(RUN_MARK))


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
    return any(is_inside(repo.resolve(folder), path) for path in deleted)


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
        repo,
        payload.conversation,
        agent=agent,
        process=process,
        worktree=relative_worktree,
        transcript=None if payload.subagent else payload.transcript or None,
        ended=payload.ended if event != "error" else None,  # That hook is not awaited, and may outlast the end.
        saves_before_acting=True if event in BEFORE_ACTING else None,
    )
    if event == "start":
        forget_old_conversations(repo)
    return conversation


def _protect_bound_loop(
    guard: Guard, repo: Repository, config: Config, conversation: Conversation, event: str, payload: Payload
) -> None:
    """After `resume --here`, an agent may work in its loop's worktree while its hooks name another checkout."""
    from loopctl.loops.record.store import load_record

    record = load_record(repo, conversation.loop)
    worktree = repo.absolute(record.seen.worktree)
    drives_it = record.is_held and record.local.conversation == conversation.id
    if not drives_it or record.seen.worktree == conversation.worktree or not os.path.isdir(worktree):
        return
    _repair_before_command(guard, repo, config, worktree, event)
    was_saved_with_its_state = record.seen.home == conversation.worktree
    if not was_saved_with_its_state:
        _save(guard, repo, config, worktree, event, payload)


def _may_reach_main_checkout(repo: Repository, worktree: str, command: str) -> bool:
    """No list of allowed commands keeps `git log --output=FILE` or a redirection from writing over the user's work."""
    if worktree == repo.root or repo.bare:
        return False
    without_own_paths = command.replace(worktree, "")
    return repo.root in without_own_paths or "../../.." in without_own_paths


def _repair_before_command(guard: Guard, repo: Repository, config: Config, worktree: str, event: str) -> None:
    if event == "command" and not _has_driver():
        repair_if_emptied(guard, repo, config, worktree, wait=_LOCK_SECONDS_BEFORE_ACTING)


def _lock_seconds(event: str, payload: Payload) -> float:
    """Most saves can be left to the next hook. One beside an action can't, and another save may hold the lock."""
    if event in BEFORE_ACTING:
        return _LOCK_SECONDS_BEFORE_ACTING
    if payload.is_shell_call:
        return _LOCK_SECONDS_AFTER_COMMAND
    return _LOCK_SECONDS


def _save(guard: Guard, repo: Repository, config: Config, worktree: str, event: str, payload: Payload) -> None:
    wait = _lock_seconds(event, payload)
    failures = save_for_agent(repo, config, worktree, reason=f"{event} hook", wait=wait, command=payload.command)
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
    return is_bound and event in ("stop", "error", "end")
