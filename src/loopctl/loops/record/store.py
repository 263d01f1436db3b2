"""Read and write records. Each lies in loopctl's own folder for its loop, with a copy in case it is damaged."""

import os

from loopctl.loops.default_places import list_folder
from loopctl.loops.record import stored_keys
from loopctl.loops.record.transitions import Record
from loopctl.repository import Repository
from loopctl.system.atomic_files import write_atomic
from loopctl.system.locks import Lock
from loopctl.system.versioned_json import DamagedRecordError, read_record, write_cache, write_record

_WRITE_WAIT_SECONDS = 30.0
_COPY = "record.copy.json"


class _Stored:
    def __init__(self, keys: dict[str, object], record: Record, damage: DamagedRecordError | None = None) -> None:
        self.keys = keys
        self.record = record
        self.damage = damage


def loop_folder(repo: Repository, key: str, *parts: str) -> str:
    return repo.data("loops", key, *parts)


def record_file(repo: Repository, key: str) -> str:
    return loop_folder(repo, key, "record.json")


def logs_folder(repo: Repository, key: str) -> str:
    return loop_folder(repo, key, "logs")


def recorded_keys(repo: Repository) -> list[str]:
    return list_folder(repo.data("loops"))


def load_record(repo: Repository, key: str) -> Record:
    """Return the loop's record, from its copy if need be. It is empty for a loop that loopctl has not met.

    Raises DamagedRecordError rather than take a lost record for empty: the loop would run without its verify command.
    """
    return load_with_damage(repo, key)[0]


def load_with_damage(repo: Repository, key: str) -> tuple[Record, DamagedRecordError | None]:
    """Return the record as `load_record` does, and what is wrong with its file if it came from the copy."""
    stored = _read(repo, key)
    return stored.record, stored.damage


def store_record(repo: Repository, record: Record) -> None:
    """Write the changes to a record that was loaded under the same `write_lock`."""
    stored = _read(repo, record.key)
    if stored.damage:
        keep_damaged_file(repo, record.key)
    _write(repo, record.key, stored_keys.merge(stored.keys, record))


def replace_record(repo: Repository, record: Record) -> None:
    """Write a new record, which keeps nothing of one that was there."""
    _write(repo, record.key, stored_keys.encode(record))


def keep_damaged_file(repo: Repository, key: str) -> None:
    path = record_file(repo, key)
    if os.path.exists(path):
        with open(path, "rb") as file:
            write_atomic(f"{path}.damaged", file.read())


def write_lock(repo: Repository, key: str, *, wait: float = _WRITE_WAIT_SECONDS) -> Lock:
    """Return the lock that guards each change to a loop's state file, documents and record."""
    repo.insist_on_presence()
    return Lock(repo.data("locks", f"{key}.write"), "the loop's state", wait=wait)


def _read(repo: Repository, key: str) -> _Stored:
    path = record_file(repo, key)
    # A loop gets its logs after its record, and `clean` removes them before it.
    if not os.path.exists(path) and not os.path.isdir(logs_folder(repo, key)):
        return _Stored({}, Record(key))
    try:
        return _read_file(path, key)
    except DamagedRecordError as error:
        damage = DamagedRecordError(path, error.cause, "`loopctl status` shows how to go on.")
    try:
        copy = _read_file(loop_folder(repo, key, _COPY), key)
    except DamagedRecordError:
        raise damage from None
    return _Stored(copy.keys, copy.record, damage)


def _read_file(path: str, key: str) -> _Stored:
    if not os.path.exists(path):
        raise DamagedRecordError(path, "it is missing")
    keys = read_record(path)
    if "verify" not in keys:
        raise DamagedRecordError(path, "it lacks keys that every record has")
    try:
        return _Stored(keys, stored_keys.decode(key, keys))
    except stored_keys.WrongTypeError as error:
        raise DamagedRecordError(path, str(error)) from None


def _write(repo: Repository, key: str, keys: dict[str, object]) -> None:
    # The copy goes first, so that it is never older than the record. A power cut can't damage the record, so the
    # copy need not wait for the disk.
    write_cache(loop_folder(repo, key, _COPY), keys)
    write_record(record_file(repo, key), keys)
