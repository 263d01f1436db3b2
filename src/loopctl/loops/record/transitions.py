"""A loop's record, and every way in which it can change. Nothing here reads the clock or touches a file."""

from collections.abc import Mapping

from loopctl.loops.model import Loop, Step, Stop
from loopctl.loops.record.holder import (
    Holder,
    LaunchedConversation,
    LoopctlHolder,
    Nobody,
    OurProcess,
    UsersConversation,
)
from loopctl.loops.record.parts import Grants, LastSeen, Local, Progress, Streaks

_SUMMARIES_KEPT = 10
_NEW_WORKTREE = "new"
"""No worktree has this identity, so the setup command runs."""


class Record:
    def __init__(
        self,
        key: str,
        seen: LastSeen = LastSeen(),
        progress: Progress = Progress(),
        grants: Grants = Grants(),
        holder: Holder = Nobody(),
        local: Local = Local(),
    ) -> None:
        self.key = key
        self._seen = seen
        self._progress = progress
        self._grants = grants
        self._holder = holder
        self._local = local

    # What it says.

    @property
    def seen(self) -> LastSeen:
        return self._seen

    @property
    def progress(self) -> Progress:
        return self._progress

    @property
    def grants(self) -> Grants:
        return self._grants

    @property
    def holder(self) -> Holder:
        return self._holder

    @property
    def local(self) -> Local:
        return self._local

    @property
    def id(self) -> str:
        return self._seen.id

    @property
    def agent_at_work(self) -> str:
        return self._progress.agent_at_work or self._grants.agent

    @property
    def is_held(self) -> bool:
        return not isinstance(self._holder, Nobody)

    @property
    def plugin_drives(self) -> bool:
        return isinstance(self._holder, OurProcess | UsersConversation) and self._holder.through_plugin

    @property
    def conversation_drives(self) -> bool:
        """Whether loopctl's stop hook starts the turns, in a conversation where a person can answer."""
        return isinstance(self._holder, LaunchedConversation | UsersConversation) and not self.plugin_drives

    def has_same_holder(self, other: "Record") -> bool:
        """Whether nobody let go of the loop or took it over between the two readings."""
        match self._holder, other.holder:
            case Nobody() as ours, Nobody() as theirs:
                return ours == theirs
            case UsersConversation(), UsersConversation():
                return self._local.conversation == other.local.conversation
            case (OurProcess() | LaunchedConversation()) as ours, (OurProcess() | LaunchedConversation()) as theirs:
                return ours.mark == theirs.mark
        return False

    def verify_commands(self, step: Step) -> list[str]:
        commands = [self._grants.step_verify.get(step.name, "")]
        if step.is_verified:
            commands.append(self._grants.verify)
        return [command for command in commands if command]

    def needs_approval(self, step: Step) -> bool:
        return bool(step.gate) and self._grants.approved_step != step.key

    def gate_holding(self, loop: Loop) -> str:
        return "" if self.is_of_earlier_loop(loop) else self._progress.unapproved_gate

    def is_of_earlier_loop(self, loop: Loop) -> bool:
        has_ended = self._progress.stop in (Stop.DONE, Stop.CANCELLED, Stop.FAILED)
        return has_ended and self._seen.began != loop.began

    def allows_push(self, loop: Loop) -> bool:
        if self._grants.may_push:
            return True
        return loop.pull_request.startswith(("https://", "http://")) and loop.pull_request != self._progress.reported_pr

    # Following the state file.

    def observe(self, loop: Loop) -> None:
        self._seen = LastSeen(
            id=loop.id,
            format=loop.format,
            state_file=loop.repo.relative(loop.path),
            home=loop.repo.relative(loop.home),
            worktree=loop.repo.relative(loop.worktree),
            branch=loop.branch,
            progress_text=loop.progress,
            standing=loop.standing,
            finished=loop.finished,
            began=self._seen.began,
        )

    def observe_own_edit(self, loop: Loop) -> None:
        self.observe(loop)
        self._seen = self._seen._replace(began=loop.began)

    def note_state_written(self, mtime_ns: int) -> None:
        self._local = self._local._replace(state_written_ns=mtime_ns)

    def forget_earlier_loop(self, loop: Loop) -> None:
        """Start afresh if this is the record of an ended loop whose name `loop` has taken."""
        if self.is_of_earlier_loop(loop):
            self._seen = LastSeen()
            self._progress = Progress()
            self._grants = Grants()
            self._holder = Nobody()
            self._local = Local()

    # What the user gives.

    def grant(self, grants: Grants) -> None:
        """Replace the grants. Another agent can't continue the last one's conversation."""
        if (grants.agent, grants.agent_command) != (self._grants.agent, self._grants.agent_command):
            self.forget_conversation()
            self._progress = self._progress._replace(agent_at_work="")
        self._grants = grants

    def start_budget(self, limits: Mapping[str, float], now: float, *, restart_clock: bool) -> None:
        """Take new limits, with nothing spent, or with none given keep the old ones."""
        if limits:
            self._grants = self._grants._replace(limits=limits)
            self._progress = self._progress._replace(spent={})
        if restart_clock or not self._progress.spent.get("since"):
            self._progress = self._progress._replace(spent={**self._progress.spent, "since": now})

    def stop_after(self, step: Step) -> None:
        self._progress = self._progress._replace(last_step=step.title)

    def name_instance(self, instance: str) -> None:
        self._local = self._local._replace(instance=instance)

    def begin_at(self, commit: str, now: float) -> None:
        """End the wait for another loop, none of which counts against the duration."""
        self._grants = self._grants._replace(first_commit=commit, waits_for="")
        self.start_budget({}, now, restart_clock=True)

    # Taking the loop, passing it on and letting it go.

    def claim(self, holder: LoopctlHolder, *, trust_ticks: bool) -> None:
        """Begin an attempt. With `trust_ticks`, a step that the state file shows as complete is not verified.

        That is a person's word, so it also withdraws a `cancel --after-step`.
        """
        if isinstance(self._holder, UsersConversation):
            self.forget_conversation()
        self._holder = holder
        self._progress = self._progress._replace(
            stop=None,
            reason="",
            waiting_until=0.0,
            step_turns=0,
            idle_turns=0,
            cut_offs=0,
            idle_cut_offs=0,
            failed_turns=0,
            held_up_since=0.0,
            unusable_agents=(),
        )
        if trust_ticks:
            self._progress = self._progress._replace(step_to_verify="", last_step="")
        self.withdraw_approval()

    def fall_back_to_headless(self) -> None:
        assert isinstance(self._holder, LaunchedConversation)
        self._holder = OurProcess(self._holder.process, self._holder.mark, self._holder.child)

    def hand_to_users_conversation(self, conversation: str, process: str) -> None:
        self._holder = UsersConversation(process, self.plugin_drives)
        self._local = self._local._replace(conversation=conversation, transcript_offset=None)
        self._progress = self._progress._replace(never_ran=False)

    def release(self, why: Stop, reason: str) -> None:
        if isinstance(self._holder, UsersConversation):
            self.forget_conversation()  # No later driver may write into it.
            self._holder = Nobody()
        elif isinstance(self._holder, LoopctlHolder):
            self._holder = Nobody(self._holder.mark)
        self._progress = self._progress._replace(
            stop=why, reason=reason, waiting_until=0.0, asked_gate="", step_to_verify=""
        )
        self.withdraw_approval()
        if why is not Stop.INTERRUPTED:
            self._progress = self._progress._replace(last_step="")
        if why is Stop.BUDGET:
            self._grants = self._grants._replace(limits={})
        if why is Stop.DONE:
            self.use_outbox("")

    # Gates.

    def wait_at_gate(self, step: Step) -> None:
        self._progress = self._progress._replace(
            stop=Stop.APPROVAL, reason=step.gate, unapproved_gate=step.gate_name, asked_gate=""
        )

    def note_gate_asked(self, step: Step) -> None:
        self._progress = self._progress._replace(asked_gate=step.key)

    def approve(self, step: Step) -> None:
        self._grants = self._grants._replace(approved_step=step.key)
        self._progress = self._progress._replace(stop=None, reason="", unapproved_gate="")

    def withdraw_approval(self) -> None:
        """Cancel the approval. It is for one turn, since a turn may have deployed however it ended."""
        self._grants = self._grants._replace(approved_step="")

    # Preparing a turn.

    def require_set_up(self) -> None:
        """Make the setup command run, also in a worktree that loopctl never set up before."""
        if not self._local.set_up_for:
            self._local = self._local._replace(set_up_for=_NEW_WORKTREE)

    def require_new_set_up(self) -> None:
        """Make the setup command run again, in a worktree that loopctl has set up before."""
        if self._local.set_up_for:
            self._local = self._local._replace(set_up_for=_NEW_WORKTREE)

    def finish_set_up(self, worktree_identity: str) -> None:
        self._local = self._local._replace(set_up_for=worktree_identity)

    def use_outbox(self, folder: str) -> None:
        self._local = self._local._replace(outbox=folder)

    def begin_turn(self, step: Step) -> None:
        if step.key != self._progress.step:
            self._progress = self._progress._replace(step=step.key, step_turns=0, idle_turns=0, feedback="")
            if not self.conversation_drives:
                self.forget_conversation()
        self._progress = self._progress._replace(unapproved_gate=step.gate_after)
        step_to_verify = step.name if self.verify_commands(step) else ""
        self._progress = self._progress._replace(step_to_verify=step_to_verify, stop=None, reason="", waiting_until=0.0)
        self._local = self._local._replace(awaits_subagents_since=0.0, handed_back=False)

    def give_turns_to(self, agent: str) -> None:
        """Neither the last agent's conversation nor its failures are the next one's."""
        if agent != self.agent_at_work:
            self.forget_conversation()
            self._progress = self._progress._replace(cut_offs=0, idle_cut_offs=0, failed_turns=0)
        self._progress = self._progress._replace(agent_at_work=agent)

    def do_without_agent(self) -> None:
        """The turns that it wasted don't count against the next one."""
        unusable = (*self._progress.unusable_agents, self.agent_at_work)
        self._progress = self._progress._replace(unusable_agents=unusable, step_turns=0, idle_turns=0)

    def begin_history(self, name: str) -> None:
        self._progress = self._progress._replace(history=name)

    def note_checkpoint_before_turn(self, checkpoint_id: str) -> None:
        self._local = self._local._replace(checkpoint_before_turn=checkpoint_id)

    # The agent's process and its conversation.

    def note_child(self, child: str) -> None:
        assert isinstance(self._holder, LoopctlHolder)
        self._holder = self._holder._replace(child=child)
        self._progress = self._progress._replace(never_ran=False)

    def mark_for_commands(self, new_mark: str) -> str:
        """Return the mark for processes that run while no driver does. The next command that ends the last driver's
        processes so ends these too.
        """
        if isinstance(self._holder, LoopctlHolder):
            return self._holder.mark
        if isinstance(self._holder, Nobody):
            self._holder = Nobody(new_mark)
        return new_mark

    def join_conversation(self, conversation: str) -> None:
        if conversation != self._local.conversation:
            self._local = self._local._replace(conversation=conversation, conversation_cost=0.0)

    def forget_conversation(self) -> None:
        self._local = self._local._replace(conversation="")

    def await_new_conversation(self) -> None:
        """The first hook to fire says which conversation the agent opened, and where its transcript then ends."""
        self._local = self._local._replace(conversation="", transcript_offset=None)

    def await_subagents(self, now: float) -> None:
        self._local = self._local._replace(awaits_subagents_since=now)

    def hand_back(self) -> None:
        self._local = self._local._replace(handed_back=True)

    def note_conversation_opened(self, process: str, transcript_end: int) -> None:
        """Follow a bound conversation that was opened again, perhaps by another process."""
        if isinstance(self._holder, UsersConversation):
            self._holder = self._holder._replace(process=process)
        self.count_transcript_to(transcript_end)

    def count_transcript_to(self, offset: int) -> None:
        self._local = self._local._replace(transcript_offset=offset)

    # Finishing a turn.

    def cost_of_turn(self, conversation: str, conversation_cost: float) -> float:
        """Work out a turn's own cost from its conversation's total."""
        before = self._local.conversation_cost
        if conversation == self._local.conversation and conversation_cost >= before:
            return conversation_cost - before
        return conversation_cost

    def count_usage(self, conversation: str, tokens: int, conversation_cost: float) -> None:
        cost = self.cost_of_turn(conversation, conversation_cost)
        if conversation_cost or conversation != self._local.conversation:
            self._local = self._local._replace(conversation_cost=conversation_cost)
        if conversation:
            self._local = self._local._replace(conversation=conversation)
        self._progress = self._progress._replace(tokens=self._progress.tokens + tokens, cost=self._progress.cost + cost)
        self._spend("tokens", tokens)
        self._spend("cost", cost)

    def count_usage_outside_steps(self, tokens: int, cost: float) -> None:
        self._progress = self._progress._replace(tokens=self._progress.tokens + tokens, cost=self._progress.cost + cost)

    def end_turn(self, streaks: Streaks, *, lacked_login: bool = False) -> None:
        """Close a turn that was judged. One of the transitions below says what came of it."""
        self._progress = self._progress._replace(
            step_to_verify="",
            cut_offs=streaks.cut_offs,
            idle_cut_offs=streaks.idle_cut_offs,
            failed_turns=streaks.failed_turns,
            held_up_since=streaks.held_up_since,
            lacked_login=lacked_login,
        )
        self._local = self._local._replace(awaits_subagents_since=0.0)
        self.withdraw_approval()

    def wait_for_answers(self, reason: str) -> None:
        self._progress = self._progress._replace(stop=Stop.APPROVAL, reason=reason)

    def wait_until(self, moment: float, reason: str) -> None:
        self._progress = self._progress._replace(waiting_until=moment, reason=reason)

    def note_files_put_back(self, feedback: str) -> None:
        """Count the worktree as a new one, since ignored files may be gone too, and tell the agent."""
        self._local = self._local._replace(set_up_for=_NEW_WORKTREE)
        self._progress = self._progress._replace(feedback=feedback)

    def miss_step(self, feedback: str, *, idle_turns: int) -> None:
        step_turns = self._progress.step_turns + 1
        self._progress = self._progress._replace(step_turns=step_turns, idle_turns=idle_turns, feedback=feedback)
        self._spend("turns", 1)

    def complete_step(self, summary: str, *, reported_pr: str) -> None:
        summaries = (*self._progress.summaries, summary)[-_SUMMARIES_KEPT:]
        self._progress = self._progress._replace(summaries=summaries, reported_pr=reported_pr)
        self._spend("turns", 1)

    def leave_step(self) -> None:
        """Forget a completed step, once what it handed in is filed."""
        self._progress = self._progress._replace(step="")

    def abandon_step(self) -> None:
        """Forget the step under way, because another task has taken its name."""
        self._progress = self._progress._replace(step="", step_to_verify="")

    def pass_over_turn(self) -> None:
        """Close a turn that can't be judged, because the state file was moved to another step meanwhile."""
        self._progress = self._progress._replace(step_to_verify="")
        self.withdraw_approval()
        self._spend("turns", 1)

    def _spend(self, limit: str, amount: float) -> None:
        spent = self._progress.spent
        self._progress = self._progress._replace(spent={**spent, limit: spent.get(limit, 0) + amount})
