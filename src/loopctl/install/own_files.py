"""Install and remove files that are loopctl's as a whole, leaving alone any that the user has edited."""

import hashlib

from loopctl.install.ledger import Entry, Ledger
from loopctl.install.plan import InstallPlan, read_bytes


def plan_own_file(plan: InstallPlan, ledger: Ledger, summary: str, path: str, wanted: bytes, *, kind: str) -> None:
    current = read_bytes(path)
    if current is not None and not is_as_installed(current, ledger.entry(path)):
        if current != wanted:
            plan.notes.append(f"{plan.repo.shown(path)} is your own, so it stays as it is.")
        return
    digests = with_digest(ledger.entry(path), wanted)
    ledger.put(summary, path, wanted, kind=kind, digests=digests)
    ledger.update(path, digests=digests)


def is_as_installed(content: bytes | None, entry: Entry) -> bool:
    return _digest(content) in entry.get("digests", [])


def with_digest(entry: Entry, content: bytes) -> list[str]:
    """Each version that was ever installed is remembered, so that an older one is known as ours."""
    return list(dict.fromkeys([*entry.get("digests", []), _digest(content)]))


def _digest(content: bytes | None) -> str:
    return hashlib.sha256(content or b"").hexdigest()
