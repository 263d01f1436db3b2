"""Payloads and transcripts that are odd, huge or half-written. test_hook_protocol.py has the real ones."""

import json
import os
import subprocess
import sys

import pytest

from loopctl.agents.hook_protocol import read_payload, render_reply
from loopctl.agents.registry import AGENTS
from tests.support.tools import FIXTURES


def claude_line(message, tokens):
    return json.dumps({"type": "assistant", "message": {"id": message, "usage": {"output_tokens": tokens}}}) + "\n"


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("payloads/*.json")), ids=lambda path: path.stem)
def test_samples_are_read_and_no_field_of_the_wrong_type_matters(path):
    agent, event = path.stem.split("-")
    sample = json.loads(path.read_text())
    payload = read_payload(agent, event, sample)
    assert (payload.conversation, payload.cwd) == (sample["session_id"], sample["cwd"])
    assert payload.reply == ("First." if event == "stop" else "")
    for odd in (None, 7, {"a": []}, "\0", "\ud800"):
        payload = read_payload(agent, event, dict.fromkeys(sample, odd))
        assert (payload.cwd, payload.transcript, payload.busy) == ("", "", False)


def test_background_tasks_mean_busy():
    assert read_payload("claude", "stop", {"background_tasks": [{"id": "1"}]}).busy


def test_geminis_earlier_replies_never_stand_in_for_a_missing_transcript():
    payload = {"prompt_response": "<promise>DONE</promise>\nNot yet.", "stop_hook_active": True}
    assert read_payload("gemini", "stop", payload).reply == ""


def test_only_the_tail_of_a_transcript_is_read(tmp_path):
    with (path := tmp_path / "huge.jsonl").open("wb") as file:
        file.seek(2**40)
        file.write(b'\n{"type": "assistant", "error": "billing_error"}\n{"type": "half-writ')
    assert "billing" in read_payload("claude", "end", {"transcript_path": str(path)}).ended


def test_a_transcript_that_is_a_pipe_is_not_opened(tmp_path):
    os.mkfifo(path := tmp_path / "pipe")
    assert read_payload("claude", "end", {"transcript_path": str(path)}).ended == "exited"
    assert AGENTS["claude"].tokens_used(str(path), 5) == (0, 5)


def test_tokens_count_once_wherever_the_reading_pauses(tmp_path):
    whole = claude_line("a", 1) + claude_line("a", 10) + "garbage tokens\n" + claude_line("b", 200) * 2
    path = tmp_path / "transcript.jsonl"
    for cut in range(0, len(whole), 7):
        path.write_text(whole[:cut])
        first, offset = AGENTS["claude"].tokens_used(str(path), 0)
        path.write_text(whole)
        second, offset = AGENTS["claude"].tokens_used(str(path), offset)
        assert (first + second, offset) == (210, len(whole))


def test_only_carry_on_at_a_stop_continues_a_conversation():
    assert render_reply("claude", "stop", context="Position") == ""
    assert render_reply("claude", "end", carry_on="Next") == ""


def test_importing_payloads_is_lean():
    code = (
        "import sys; before = set(sys.modules); import loopctl.agents.hook_protocol; print(*set(sys.modules) - before)"
    )
    env = {"PYTHONPATH": str(FIXTURES.parent / "src")}
    loaded = subprocess.check_output([sys.executable, "-S", "-c", code], env=env, text=True).split()
    assert "loopctl.agents.hook_protocol" in loaded
    assert not {"dataclasses", "typing", "pathlib", "subprocess", "psutil", "loopctl.agents.base"} & set(loaded)
