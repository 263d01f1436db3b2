"""Give a loop's agent one headless turn at the conflicts of a merge, in a conversation of its own."""

import os
from string import Template

from loopctl.agents.base import Agent, Turn
from loopctl.driver import events, outbox, reply_tags
from loopctl.driver.agent_choice import NoAgentError, choose_agent, require_program
from loopctl.driver.child_process import run_child
from loopctl.driver.launch_context import bare_launch
from loopctl.driver.message_delivery import give_long_messages
from loopctl.driver.message_text import prompt_section
from loopctl.driver.options import Options
from loopctl.driver.remote_watch import keep_watch
from loopctl.driver.run import Run
from loopctl.driver.turn_end import TurnEnd
from loopctl.driver.turn_hooks import HookCommands, with_saving_hooks
from loopctl.loops.messages import Messages, read_messages, without_signals
from loopctl.loops.untrusted_values import fold
from loopctl.system.process_identity import RUN_MARK

_TEMPLATE = os.path.join(os.path.dirname(__file__), "templates", "conflicts.md")
_PROMISE = "RESOLVED"
_FILES_NAMED = 100


def take_conflict_turn(
    run: Run, base: str, advice: str, mark: str, hook_commands: HookCommands, paths: list[str]
) -> str:
    """Return what went wrong with the turn, or nothing. Whether it resolved the conflicts is for git to say."""
    agent = choose_agent(run.config, Options(), run.record.grants)
    try:
        require_program(agent)
    except NoAgentError as error:
        return error.message
    run.emit(events.ConflictsGoToAgent(agent.title, tuple(paths)))
    with run.edit_record() as record:
        had_outbox = bool(record.local.outbox)
        outbox.ensure_outbox(run.repo, record)
    messages = read_messages(run.repo, run.record.key)
    give_long_messages(run.record, messages)
    prompt = _prompt(run, base, paths, advice, messages)

    turn, aborted = _run_agent(run, agent, prompt, mark, hook_commands)

    with run.edit_record() as record:
        record.count_usage_outside_steps(turn.tokens, turn.conversation_cost)
        if not had_outbox:
            outbox.remove_outbox(run.repo, record)
            record.use_outbox("")
    if turn.denied:
        run.emit(events.ToolsDenied(agent.title, turn.denied))
    if aborted or turn.failure:
        return f"the agent's turn failed: {aborted or fold(turn.detail) or turn.failure}"
    if reason := reply_tags.blocked_reason(turn.reply, prompt):
        return f"the agent asks: {reason}"
    return ""


def _prompt(run: Run, base: str, paths: list[str], advice: str, messages: Messages) -> str:
    files = [f"- {path}" for path in paths[:_FILES_NAMED]]
    if len(paths) > _FILES_NAMED:
        files.append(f"- and {len(paths) - _FILES_NAMED} more, which `git status` lists")
    sections = {
        "What the loop did": "\n".join(run.record.progress.summaries),
        "The person's advice on these conflicts": without_signals(advice),
    }
    values = {
        "loop": run.record.id,
        "base": base,
        "worktree": run.worktree,
        "files": "\n".join(files),
        "promise": _PROMISE,
        "messages": prompt_section(messages, run.record),
        "sections": "".join(f"## {name}\n\n{text}\n\n" for name, text in sections.items() if text),
    }
    with open(_TEMPLATE, encoding="utf-8") as file:
        return Template(file.read()).substitute(values)


def _run_agent(run: Run, agent: Agent, prompt: str, mark: str, hook_commands: HookCommands) -> tuple[Turn, str]:
    """Return the turn, and why it was ended from outside if it was."""
    reader = agent.reader()
    end = TurnEnd(run, reader)
    seconds = run.config.conflict_seconds
    deadline = run.working_time() + seconds

    def on_line(line: bytes) -> None:
        for text in reader.feed(line):
            if run.log.has_room_for_agent:
                run.emit(events.AgentSaid(text))

    def reason_to_abort(_seconds_of_silence: float) -> str:
        keep_watch(run)
        if seconds and run.working_time() > deadline:
            return f"no result after {seconds:g} s"
        return ""

    variables = {**run.environment(), RUN_MARK: mark, "LOOPCTL_STEP": "merge", "LOOPCTL_PROMISE": _PROMISE}
    with with_saving_hooks(run, agent, bare_launch(run, agent), hook_commands) as launch:
        command = agent.headless(launch)
        ended = run_child(
            command.argv,
            launch.start_folder,
            {**command.env, **variables},
            stdin=prompt,
            on_line=on_line,
            reason_to_abort=reason_to_abort,
            is_finished=end.is_reached,
        )
    return end.turn(ended), ended.aborted
