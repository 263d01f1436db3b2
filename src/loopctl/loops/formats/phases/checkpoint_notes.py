"""Updating `checkpoint.md`, the notes that agents and loopctl share. Every line of an agent's stays."""

import re

from loopctl.errors import BadFileError
from loopctl.loops.document_folder import Documents
from loopctl.loops.formats.phases.session_documents import NOTES
from loopctl.loops.formats.phases.state_file import PHASES
from loopctl.loops.untrusted_values import timestamp
from loopctl.system.text_files import TextFile

_BEGIN = "<!-- loopctl -->\n"
_END = "<!-- /loopctl -->"
_OUR_SECTION = f"{_BEGIN}(?:(?!{_BEGIN}).)*?{_END}"
"""The search stops at the next beginning, or one that was never ended would be read to the end of the file."""


def update_notes(
    documents: Documents, session: str, *, phase: str, cycle: str, last_step: str, next_action: str, addition: str
) -> None:
    """Tick the phases before `phase`, append the agent's `addition`, and rewrite loopctl's own section."""
    file = _open_notes(documents)
    text = file.text if file.text.strip() else _first_notes(session)
    text = _tick_phases_before(phase, text)
    others_text = re.sub(_OUR_SECTION, "", text, flags=re.DOTALL)
    our_section = (
        f"{_BEGIN}"
        f"## Position at {timestamp()} (newer than the rest of this file)\n"
        f"- Phase: {phase}\n"
        f"- Cycle: {cycle}\n"
        f"- Last finished: {last_step}\n"
        f"- Next action: {next_action}\n"
        f"{_END}"
    )
    parts = (others_text.rstrip(), addition.strip(), our_section)
    documents.write(NOTES, file.encode("\n\n".join(part for part in parts if part) + "\n"))


def _open_notes(documents: Documents) -> TextFile:
    """Read the notes. If they are in no valid encoding, keep them aside and go on with what can be read."""
    data = documents.read_bytes(NOTES)
    try:
        return TextFile(NOTES, data)
    except BadFileError:
        documents.write_keeping_old(NOTES, documents.read(NOTES).encode())
        return TextFile(NOTES, documents.read_bytes(NOTES))


def _first_notes(session: str) -> str:
    boxes = "".join(f"- [ ] {phase}\n" for phase in PHASES)
    return f"# Checkpoint: {session}\n\n## Phases Completed\n{boxes}"


def _tick_phases_before(current: str, text: str) -> str:
    for phase in PHASES:
        if phase == current:
            break
        text = re.sub(rf"(?im)^([-*] )\[ \]( {phase}\b)", r"\1[x]\2", text)
    return text
