"""What an agent's hook does: record the conversation, save a checkpoint, and let a bound loop go on."""

import _signal  # type: ignore[import-not-found]  # `signal` would import enum.
import os
import time

from loopctl.agents.conversation_registry import Conversation, forget_old_conversations, update_conversation
from loopctl.agents.hook_protocol import Payload, read_payload, render_reply
from loopctl.errors import BadFileError, LoopctlError
from loopctl.hooks.guard import Guard
from loopctl.hooks.hook_input import read_hook_input
from loopctl.loops.save_state import save_for_agent
from loopctl.repository import Repository, find_repository, is_inside
from loopctl.system.process_identity import identify

_SAVE_SECONDS = 25
_LOCK_SECONDS = 2.0


def on_agent_event(guard: Guard, agent: str, event: str, stamp: str) -> str:
    """Returns the hook's standard output. `stamp` is the shim's throttle file, for a tool call."""
    _signal.alarm(_SAVE_SECONDS)
    repo = find_repository(guard.data_folder)
    config = guard.load_config(repo)
    if stamp and not guard.probe:
        with guard:
            _start_throttle(stamp, config.hook_throttle_seconds)
    payload = read_payload(agent, event, {})
    with guard:
        payload = read_payload(agent, event, read_hook_input())

    worktree = conversation = None
    with guard:
        worktree = _find_worktree(repo, payload)
    if payload.conversation and not guard.probe:
        with guard:
            conversation = _record(repo, agent, event, payload, worktree)
    if worktree:
        with guard:
            failures = save_for_agent(repo, config, worktree, reason=f"{event} hook", wait=_LOCK_SECONDS)
            for failure in failures:
                guard.log(failure)
            if guard.probe and all(isinstance(failure, BadFileError) for failure in failures):
                guard.answer_probe("saved")
    _signal.alarm(0)  # What follows may run the user's verify command, which has its own time-out.

    if conversation is None or not _concerns_the_driver(event, conversation):
        return ""
    from loopctl.hooks.loop_answer import answer_about_loops

    answer = answer_about_loops(repo, config, event, payload, conversation)
    return render_reply(agent, event, carry_on=answer.carry_on, context=answer.context, message=answer.message)


def _start_throttle(stamp: str, seconds: int) -> None:
    os.makedirs(os.path.dirname(stamp), exist_ok=True)
    until = time.time() + seconds if seconds else 0
    for path, times in ((stamp, None), (f"{stamp}.until", (until, until))):
        os.close(os.open(path, os.O_WRONLY | os.O_CREAT, 0o666))
        os.utime(path, times)


def _find_worktree(repo: Repository, payload: Payload) -> str:
    """The checkout of this repository that the agent is in, or else the one that it was started in."""
    place = payload.cwd or os.getcwd()
    if not os.path.isdir(place):
        # The checkout around a deleted worktree is not where the agent worked.
        lost = [path for path in repo.linked_worktrees() if not os.path.isdir(path)]
        if any(is_inside(os.path.realpath(place), path) for path in lost):
            raise LoopctlError(f"the worktree that held {place} is gone")
    for start in filter(None, (place, os.environ.get("CLAUDE_PROJECT_DIR"))):
        if checkout := _checkout_around(repo, start):
            return checkout
    raise LoopctlError(f"{place} is in no checkout of this repository")


def _checkout_around(repo: Repository, folder: str) -> str | None:
    """Looks past submodules and nested repositories."""
    try:
        while (found := find_repository(folder)).common_dir != repo.common_dir:
            if (folder := os.path.dirname(found.checkout or found.common_dir)) == os.sep:
                return None
    except LoopctlError:
        return None
    return found.checkout


def _record(repo: Repository, agent: str, event: str, payload: Payload, worktree: str | None) -> Conversation:
    fields = {"agent": agent, "ended": (payload.ended or "ended") if event == "end" else ""}
    if payload.pid:
        fields["process"] = identify(payload.pid)
    if worktree:
        fields["worktree"] = repo.relative(worktree)
    conversation = update_conversation(repo, payload.conversation, **fields)
    if event == "start":
        forget_old_conversations(repo)
    return conversation


def _concerns_the_driver(event: str, conversation: Conversation) -> bool:
    if os.environ.get("LOOPCTL_RUN"):
        return False
    is_bound = bool(conversation.loop or os.environ.get("LOOPCTL_BIND"))
    return event == "start" or (event in ("stop", "end") and is_bound)
