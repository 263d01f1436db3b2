"""What an agent handed in for a step, and where each part of it is filed."""

import os
import re

from loopctl.loops.documents import Documents
from loopctl.loops.formats.phases import notes
from loopctl.loops.model import Result, Step
from loopctl.loops.values import fold

_VALUES = ("pr_url", "audit_verdict", "deployment_address")
_MAX_VALUE = 500


class Handed:
    def __init__(self, step: Step, result: Result, documents: Documents) -> None:
        self._step, self._reply, self._documents = step, result.reply, documents
        self._others = {name: data for name, data in result.files.items() if data.strip()}
        self._values = {key: self._take(key, f"{key}.txt") for key in _VALUES}
        self._notes = self._take(notes.NOTES)
        self._written = {name: self._take(name, os.path.basename(name)) for name in step.documents}
        if len(step.documents) == 1 and not self._written[only := step.documents[0]]:
            self._written[only] = self._take(f"{step.name}.md") or self._reply_as_document()

    def objection(self) -> str:
        # An old context or review is stale, but the answers to a challenge may all be in already.
        kept = ("challenge.md",) if self._documents.read("challenge.md") else ()
        if missing := [name for name, data in self._written.items() if not data and name not in kept]:
            return f"The outbox lacks {', '.join(map(os.path.basename, missing))}."
        if self._step.name == "review" and not self.verdict():
            return "The review has no clear verdict. It needs just one line that reads VERDICT: and PASS or FAIL."
        return ""

    def verdict(self) -> str:
        return notes.verdict_of(_text(b"\n".join(self._written.values()))) or notes.verdict_of(self._reply)

    def values(self) -> dict[str, str]:
        values = {key: "".join(filter(str.isprintable, fold(_text(data)))) for key, data in self._values.items()}
        if self._step.name.endswith("auditor"):
            values["audit_verdict"] = values["audit_verdict"] or notes.verdict_of(self._reply)
        if not values["pr_url"].startswith(("https://", "http://")):
            values["pr_url"] = ""
        return {key: value[:_MAX_VALUE] for key, value in values.items() if value}

    def added_notes(self) -> str:
        return _text(self._notes)

    def file_documents(self) -> None:
        for name, data in self._written.items():
            if data and name == "context.md":
                self._documents.write(name, data)
            elif data:
                self._documents.write_keeping_old(name, data)
        for name, data in self._others.items():
            self._documents.write_keeping_old(f"artifacts/{name.removeprefix('artifacts/')}", data)

    def _take(self, *names: str) -> bytes:
        return next((self._others.pop(name) for name in names if name in self._others), b"")

    def _reply_as_document(self) -> bytes:
        text = re.sub(r"<promise>[^<]*</promise>", "", self._reply).strip()
        return f"{text}\n".encode("utf-8", "backslashreplace") if text else b""


def _text(data: bytes) -> str:
    return data.decode("utf-8-sig", "replace")
