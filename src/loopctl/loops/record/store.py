"""Read and write records, each in loopctl's own folder for its loop."""

import os

from loopctl.loops.default_places import list_folder
from loopctl.loops.record import stored_keys
from loopctl.loops.record.transitions import Record
from loopctl.repository import Repository
from loopctl.system.locks import Lock
from loopctl.system.versioned_json import DamagedRecordError, read_record, write_record

_WRITE_WAIT_SECONDS = 30.0


def loop_folder(repo: Repository, key: str, *parts: str) -> str:
    return repo.data("loops", key, *parts)


def record_file(repo: Repository, key: str) -> str:
    return loop_folder(repo, key, "record.json")


def logs_folder(repo: Repository, key: str) -> str:
    return loop_folder(repo, key, "logs")


def recorded_keys(repo: Repository) -> list[str]:
    return list_folder(repo.data("loops"))


def load_record(repo: Repository, key: str) -> Record:
    """Return the loop's record, which is empty for a loop that loopctl has not met.

    Raises DamagedRecordError rather than take a damaged one for empty: the loop would run without its verify command.
    """
    path = record_file(repo, key)
    hint = "`loopctl status` shows how to go on."
    # A loop gets its logs after its record, and `clean` removes them before it.
    if not os.path.exists(path) and os.path.isdir(logs_folder(repo, key)):
        raise DamagedRecordError(path, "it is missing", hint)
    try:
        return stored_keys.decode(key, read_record(path))
    except DamagedRecordError as error:
        raise DamagedRecordError(path, error.cause, hint) from None
    except stored_keys.WrongTypeError as error:
        raise DamagedRecordError(path, str(error), hint) from None


def store_record(repo: Repository, record: Record) -> None:
    """Write the changes to a record that was loaded under the same `write_lock`."""
    path = record_file(repo, record.key)
    write_record(path, stored_keys.merge(read_record(path), record))


def replace_record(repo: Repository, record: Record) -> None:
    """Write a new record, which keeps nothing of one that was there."""
    write_record(record_file(repo, record.key), stored_keys.encode(record))


def write_lock(repo: Repository, key: str, *, wait: float = _WRITE_WAIT_SECONDS) -> Lock:
    """Return the lock that guards each change to a loop's state file, documents and record."""
    return Lock(repo.data("locks", f"{key}.write"), "the loop's state", wait=wait)
