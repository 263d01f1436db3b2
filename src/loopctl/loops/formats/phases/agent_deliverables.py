"""What an agent handed in for a step, and where each part of it is filed."""

import os

from loopctl.loops.document_folder import Documents
from loopctl.loops.formats.phases.session_documents import CHALLENGE, CONTEXT, NOTES
from loopctl.loops.model import Step, TurnResult
from loopctl.loops.reviews import NO_VERDICT, as_document, verdict_of
from loopctl.loops.untrusted_values import fold, utf8

_REPORTABLE = ("pr_url", "audit_verdict", "deployment_address")
_MAX_VALUE_LENGTH = 500


class HandedIn:
    """An outbox, sorted into reported values, notes, the step's documents, and artifacts."""

    def __init__(self, step: Step, result: TurnResult, documents: Documents) -> None:
        self._step = step
        self._reply = result.reply
        self._documents = documents

        files = {name: data for name, data in result.files.items() if data.strip()}
        self._values = {key: _take(files, key, f"{key}.txt") for key in _REPORTABLE}
        self.added_notes = _text(_take(files, NOTES))
        self._step_documents = {name: _take(files, name, os.path.basename(name)) for name in step.documents}
        if len(step.documents) == 1:
            [name] = step.documents
            if not self._step_documents[name]:
                self._step_documents[name] = _take(files, f"{step.name}.md") or _as_document(result.reply)
        self._artifacts = files

    def objection(self) -> str:
        missing = [name for name, data in self._step_documents.items() if not data]
        # An old context or review is stale, but the answers to a challenge may all be in already.
        if self._documents.read(CHALLENGE) and CHALLENGE in missing:
            missing.remove(CHALLENGE)
        if missing:
            return f"The outbox lacks {', '.join(map(os.path.basename, missing))}."
        if self._step.name == "review" and not self.verdict():
            return NO_VERDICT
        return ""

    def verdict(self) -> str:
        review = _text(b"\n".join(self._step_documents.values()))
        return verdict_of(review) or verdict_of(self._reply)

    def values(self) -> dict[str, str]:
        """Return the values that the agent reported for the state file, each made fit for one line of it."""
        values = {key: _one_line(data) for key, data in self._values.items()}
        if self._step.name.endswith("auditor") and not values["audit_verdict"]:
            values["audit_verdict"] = verdict_of(self._reply)
        if not values["pr_url"].startswith(("https://", "http://")):
            del values["pr_url"]
        return {key: value[:_MAX_VALUE_LENGTH] for key, value in values.items() if value}

    def file_documents(self) -> None:
        for name, data in self._step_documents.items():
            if not data:
                continue
            if name == CONTEXT:
                # The old context describes code that has changed since, so it is not worth keeping.
                self._documents.write(name, data)
            else:
                self._documents.write_keeping_old(name, data)
        for name, data in self._artifacts.items():
            self._documents.write_keeping_old(f"artifacts/{name.removeprefix('artifacts/')}", data)


def _take(files: dict[str, bytes], *names: str) -> bytes:
    """Remove and return the first of these files that is there."""
    for name in names:
        if name in files:
            return files.pop(name)
    return b""


def _as_document(reply: str) -> bytes:
    text = as_document(reply)
    return utf8(f"{text}\n") if text else b""


def _text(data: bytes) -> str:
    return data.decode("utf-8-sig", "replace")


def _one_line(data: bytes) -> str:
    return "".join(character for character in fold(_text(data)) if character.isprintable())
