"""The flat keys under which a record is stored. They are released, and don't follow the names of attributes."""

from collections.abc import Mapping
from typing import Any

from loopctl.loops.model import Gate, Standing, Stop
from loopctl.loops.record.holder import Holder, LaunchedConversation, Nobody, OurProcess, UsersConversation
from loopctl.loops.record.parts import Grants, LastSeen, Local, Progress
from loopctl.loops.record.transitions import Record

_HEADLESS = "headless"
_CONVERSATION = "conversation"
_PLUGIN = "plugin"
_UNKNOWN_OFFSET = -1
_NUMBER = (int, float)


class WrongTypeError(ValueError):
    def __init__(self, key: str) -> None:
        super().__init__(f"`{key}` holds the wrong kind of value")


def decode(key: str, stored: Mapping[str, object]) -> Record:
    """Read a record from its keys. An absent key has its default, and one of the wrong type raises WrongTypeError."""
    keys = _Keys(stored)
    seen = LastSeen(
        id=keys.text("id"),
        format=keys.text("format"),
        state_file=keys.text("state"),
        home=keys.text("home"),
        worktree=keys.text("worktree"),
        branch=keys.text("branch"),
        progress_text=keys.text("progress"),
        standing=_decode_standing(keys.text("standing")),
        finished=keys.flag("finished"),
        began=keys.text("began"),
    )
    progress = Progress(
        step=keys.text("step"),
        step_to_verify=keys.text("verified_step"),
        step_turns=keys.count("step_turns"),
        idle_turns=keys.count("idle_turns"),
        cut_offs=keys.count("cut_offs"),
        idle_cut_offs=keys.count("errors"),
        failed_turns=keys.count("failed_turns"),
        held_up_since=keys.number("held_up_since"),
        feedback=keys.text("feedback"),
        summaries=keys.texts("summaries"),
        reported_pr=keys.text("reported_pr"),
        unapproved_gate=keys.text("gate") if "gate" in stored else _gate_of_earlier_release(keys),
        asked_gate=keys.text("asked"),
        tokens=keys.count("tokens"),
        cost=keys.number("cost"),
        spent=keys.table("spent", _NUMBER),
        stop=_decode_stop(keys.text("stop")),
        reason=keys.text("reason"),
        waiting_until=keys.number("waiting_until"),
        history=keys.text("history"),
        last_step=keys.text("last_step"),
        never_ran=keys.flag("never_ran"),
        agent_at_work=keys.text("agent_at_work"),
        unusable_agents=keys.texts("unusable_agents"),
        lacked_login=keys.flag("lacked_login"),
    )
    grants = Grants(
        agent=keys.text("agent"),
        agent_command=keys.text("agent_command"),
        agent_arguments=keys.texts("agent_arguments"),
        fallback=None if stored.get("fallback") is None else keys.texts("fallback"),
        max_usage=keys.number("max_usage"),
        reviews=keys.flag("reviews"),
        reviewer=keys.text("reviewer"),
        verify=keys.text("verify"),
        step_verify=keys.table("step_verify", str),
        setup=keys.text("setup"),
        may_push=keys.flag("may_push"),
        limits=keys.table("budget", _NUMBER),
        search_path=keys.text("search_path"),
        approved_step=keys.text("approved"),
        plan_file=keys.text("plan_file"),
        plan_in_checkout=keys.text("plan_in_checkout"),
        plan_commands=keys.table("plan_commands", str),
        task_verify=keys.table("task_verify", str),
        folder=keys.text("folder"),
        base_branch=keys.text("base_branch"),
        first_commit=keys.text("first_commit"),
        after_id=keys.text("after_id"),
        waits_for=keys.text("waits_for"),
    )
    offset = keys.count("transcript_offset")
    local = Local(
        instance=keys.text("instance"),
        outbox=keys.text("outbox"),
        checkpoint_before_turn=keys.text("last_checkpoint"),
        set_up_for=keys.text("set_up_for"),
        state_written_ns=keys.count("written"),
        conversation=keys.text("conversation"),
        conversation_cost=keys.number("conversation_cost"),
        transcript_offset=offset if offset >= 0 else None,
        awaits_subagents_since=keys.number("awaits_subagents_since"),
        handed_back=keys.flag("handed_back"),
    )
    return Record(key, seen, progress, grants, _decode_holder(keys), local)


def encode(record: Record) -> dict[str, object]:
    seen, progress, grants, local = record.seen, record.progress, record.grants, record.local
    return {
        "key": record.key,
        "id": seen.id,
        "format": seen.format,
        "state": seen.state_file,
        "home": seen.home,
        "worktree": seen.worktree,
        "branch": seen.branch,
        "progress": seen.progress_text,
        "standing": str(seen.standing or ""),
        "finished": seen.finished,
        "began": seen.began,
        "step": progress.step,
        "verified_step": progress.step_to_verify,
        "step_turns": progress.step_turns,
        "idle_turns": progress.idle_turns,
        "cut_offs": progress.cut_offs,
        "errors": progress.idle_cut_offs,
        "failed_turns": progress.failed_turns,
        "held_up_since": progress.held_up_since,
        "feedback": progress.feedback,
        "summaries": list(progress.summaries),
        "reported_pr": progress.reported_pr,
        "gate": progress.unapproved_gate,
        "asked": progress.asked_gate,
        "tokens": progress.tokens,
        "cost": progress.cost,
        "spent": dict(progress.spent),
        "stop": str(progress.stop or ""),
        "reason": progress.reason,
        "waiting_until": progress.waiting_until,
        "history": progress.history,
        "last_step": progress.last_step,
        "never_ran": progress.never_ran,
        "agent_at_work": progress.agent_at_work,
        "unusable_agents": list(progress.unusable_agents),
        "lacked_login": progress.lacked_login,
        "agent": grants.agent,
        "agent_command": grants.agent_command,
        "agent_arguments": list(grants.agent_arguments),
        "fallback": None if grants.fallback is None else list(grants.fallback),
        "max_usage": grants.max_usage,
        "reviews": grants.reviews,
        "reviewer": grants.reviewer,
        "verify": grants.verify,
        "step_verify": dict(grants.step_verify),
        "setup": grants.setup,
        "may_push": grants.may_push,
        "budget": dict(grants.limits),
        "search_path": grants.search_path,
        "approved": grants.approved_step,
        "plan_file": grants.plan_file,
        "plan_in_checkout": grants.plan_in_checkout,
        "plan_commands": dict(grants.plan_commands),
        "task_verify": dict(grants.task_verify),
        "folder": grants.folder,
        "base_branch": grants.base_branch,
        "first_commit": grants.first_commit,
        "after_id": grants.after_id,
        "waits_for": grants.waits_for,
        "instance": local.instance,
        "outbox": local.outbox,
        "last_checkpoint": local.checkpoint_before_turn,
        "set_up_for": local.set_up_for,
        "written": local.state_written_ns,
        "conversation": local.conversation,
        "conversation_cost": local.conversation_cost,
        "transcript_offset": _UNKNOWN_OFFSET if local.transcript_offset is None else local.transcript_offset,
        "awaits_subagents_since": local.awaits_subagents_since,
        "handed_back": local.handed_back,
        **_encode_holder(record.holder),
    }


def merge(stored: Mapping[str, object], record: Record) -> dict[str, object]:
    """Write only what changed over the stored keys, which keeps the keys and values that a later release added."""
    understood = encode(decode(record.key, stored))
    changes = {key: value for key, value in encode(record).items() if key not in stored or value != understood[key]}
    return {**stored, **changes}


def _decode_standing(word: str) -> Standing | None:
    return Standing(word) if word in tuple(Standing) else None


def _decode_stop(word: str) -> Stop | None:
    if not word:
        return None
    if word in tuple(Stop):
        return Stop(word)
    # A later release stopped the loop for a reason that we don't know, so only a person may resume it.
    return Stop.PAUSED


def _gate_of_earlier_release(keys: "_Keys") -> str:
    """Tell the gate by the question that was stored as the reason, or after a refusal by the phase."""
    if keys.text("stop") != Stop.APPROVAL:
        return ""
    if keys.text("reason").startswith("Let opnet-deployer deploy?"):
        return Gate.DEPLOYMENT
    if keys.text("reason").startswith("Approve the spec in ") or keys.text("progress").startswith("specify"):
        return Gate.SPEC
    return ""


def _decode_holder(keys: "_Keys") -> Holder:
    mode, mark, process, child = keys.text("mode"), keys.text("run"), keys.text("driver"), keys.text("child")
    if not mode:
        return Nobody(mark)
    if not mark:
        return UsersConversation(process, through_plugin=mode == _PLUGIN)
    if mode == _CONVERSATION:
        return LaunchedConversation(process, mark, child)
    return OurProcess(process, mark, child, through_plugin=mode == _PLUGIN)


def _encode_holder(holder: Holder) -> dict[str, str]:
    match holder:
        case Nobody(last_mark):
            return {"mode": "", "run": last_mark, "driver": "", "child": ""}
        case OurProcess(process, mark, child, through_plugin):
            return {"mode": _PLUGIN if through_plugin else _HEADLESS, "run": mark, "driver": process, "child": child}
        case LaunchedConversation(process, mark, child):
            return {"mode": _CONVERSATION, "run": mark, "driver": process, "child": child}
        case UsersConversation(process, through_plugin):
            return {"mode": _PLUGIN if through_plugin else _CONVERSATION, "run": "", "driver": process, "child": ""}


class _Keys:
    def __init__(self, stored: Mapping[str, object]) -> None:
        self._stored = stored

    def text(self, key: str) -> str:
        return str(self._checked(key, str, ""))

    def flag(self, key: str) -> bool:
        return bool(self._checked(key, bool, False))

    def count(self, key: str) -> int:
        return int(self._checked(key, int, 0))

    def number(self, key: str) -> float:
        return float(self._checked(key, _NUMBER, 0.0))

    def texts(self, key: str) -> tuple[str, ...]:
        items = self._checked(key, list, [])
        if not all(isinstance(item, str) for item in items):
            raise WrongTypeError(key)
        return tuple(items)

    def table(self, key: str, value_type: type | tuple[type, ...]) -> dict[str, Any]:
        table = self._checked(key, dict, {})
        if not all(isinstance(value, value_type) for value in table.values()):
            raise WrongTypeError(key)
        return dict(table)

    def _checked(self, key: str, kind: type | tuple[type, ...], default: object) -> Any:
        value = self._stored.get(key, default)
        if not isinstance(value, kind):
            raise WrongTypeError(key)
        return value
