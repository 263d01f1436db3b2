"""Keep a loop's lease and publish its work, on a thread of its own, so that a slow remote holds up nothing."""

import os
import threading
import time
from contextlib import suppress
from typing import NamedTuple

from loopctl.checkpoints.newest_cache import read_newest_cache
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.config import Config
from loopctl.errors import LoopctlError, explained
from loopctl.git.transport import NoAnswerError
from loopctl.loops.live_plan.present_plan import plan_path
from loopctl.loops.record.store import load_record, loop_folder
from loopctl.remote.address import named_url
from loopctl.remote.outgoing.packing import LeftBehind, pack_loop
from loopctl.remote.ownership import MovedError
from loopctl.remote.parcel_format import MESSAGES
from loopctl.remote.slot import Slot
from loopctl.system.atomic_files import write_atomic
from loopctl.system.machine import uptime

_TICK_SECONDS = 0.2
_RENEWALS_PER_TERM = 4
_RETRIES_PER_TERM = 16


class Attempt(NamedTuple):
    began: float = 0.0
    problem: str = ""
    renewed: bool = False
    """It may be so despite a problem, where the remote took the lease and refused the work."""


class Keeper:
    """Between `start` and `stop`, only the thread uses the slot, and others only read the attributes."""

    def __init__(self, slot: Slot, config: Config, key: str) -> None:
        self.slot = slot
        self.last_attempt = Attempt()
        self.moved: MovedError | None = None
        self.is_switched_off = False
        """The user has unset the remote, or named another. If they name this one again, it goes on."""
        self._left_behind = LeftBehind()
        self._reported = LeftBehind()
        self._has_reported_problem = False
        self._repo = slot.link_file.repo
        self._config = config
        self._key = key
        self._published: object = None
        self._wake = threading.Event()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._work, daemon=True)

    @property
    def needs_lease(self) -> bool:
        return self.slot.may_be_taken and not (self.is_switched_off or self.slot.link.is_offline)

    @property
    def permits_work(self) -> bool:
        return not self.moved and (self.slot.has_lease or not self.needs_lease)

    def has_renewed_since(self, moment: float) -> bool:
        return self.slot.renewed_at >= moment

    @property
    def is_out_of_touch(self) -> bool:
        return bool(self.last_attempt.problem) and not self.last_attempt.renewed

    @property
    def retry_seconds(self) -> float:
        return self.slot.remote.term / _RETRIES_PER_TERM

    @property
    def is_at_work(self) -> bool:
        return self._thread.is_alive()

    @property
    def has_crashed(self) -> bool:
        was_started = self._thread.ident is not None
        return was_started and not (self.is_at_work or self.moved or self._stopping.is_set())

    def start(self) -> None:
        """Only the first call has an effect."""
        if self._thread.ident is None:
            self.slot.gives_up = self._stopping.is_set
            self._thread.start()

    def stop(self) -> None:
        """A push that is under way is ended. It may land all the same, which the next one recognises."""
        self._stopping.set()
        self._wake.set()
        if self._thread.is_alive():
            self._thread.join()
        self.slot.gives_up = lambda: False

    def publish_at_once(self) -> None:
        self._wake.set()

    def publish(self, *, holds: bool, with_new_work: bool = True) -> None:
        """Send the newest checkpoint. If that fails, renew or release with the last. The outcome is an attribute."""
        began = uptime()
        try:
            self.is_switched_off = named_url(self._repo) != self.slot.remote.url
            if self.is_switched_off:
                self.last_attempt = Attempt(began)
                return
            self.last_attempt = Attempt(began, self._send(holds=holds, with_new_work=with_new_work), renewed=True)
        except MovedError as moved:
            self.moved = moved
            self.last_attempt = Attempt(began, moved.message)
        except (LoopctlError, OSError) as error:
            self.last_attempt = Attempt(began, explained(error).message)
        if self.last_attempt.problem and not self.moved and not self.slot.gives_up():
            self.note_problem(self.last_attempt.problem)

    def note_problem(self, problem: str) -> None:
        self.last_attempt = self.last_attempt._replace(problem=problem)
        with suppress(LoopctlError, OSError):
            self.slot.note(self.slot.link._replace(problem=problem))

    def take_news_of_problem(self) -> str:
        """Return a problem once until a push succeeds again, since git words each failure a little differently."""
        problem = self.last_attempt.problem
        is_news = not self._has_reported_problem
        self._has_reported_problem = bool(problem)
        return problem if is_news else ""

    def take_news_of_left_behind(self) -> LeftBehind:
        """Return what the remote doesn't get, if that has changed since this was last asked."""
        left_behind = self._left_behind
        is_news = left_behind != self._reported
        self._reported = left_behind
        return left_behind if is_news else LeftBehind()

    def _send(self, *, holds: bool, with_new_work: bool) -> str:
        """Return why the newest work could not be sent, if the lease could be all the same."""
        has_published = self.slot.last_parcel() is not None
        present = self._fingerprint()
        if has_published and present == self._published:
            self.slot.renew(holds=holds)
            self.slot.note_up_to_date()
            return ""
        if has_published and not with_new_work:
            self.slot.renew(holds=holds)
            return ""
        if has_published and holds and self.is_out_of_touch:
            # It may be the work itself that gets no answer, and the agent would then stay paused for ever.
            self.slot.renew(holds=True, is_behind=True)
        try:
            self._send_new_work(holds=holds)
        except (MovedError, NoAnswerError):
            raise
        except (LoopctlError, OSError) as error:
            if not has_published:
                raise
            self.slot.renew(holds=holds, is_behind=True)
            return explained(error).message
        self._published = present
        return ""

    def _send_new_work(self, *, holds: bool) -> None:
        self._published = None  # A push that fails may leave the remote with neither this work nor the last.
        write_atomic(self._stamp, b"", durable=False)
        packed = pack_loop(self._repo, self._config, self._key, self.slot.link.after, self.slot.last_parcel())
        self.slot.publish(packed.parcel, holds=holds)
        self._left_behind = packed.left_behind

    def _work(self) -> None:
        while not self.moved:
            was_asked = self._wake.wait(_TICK_SECONDS)
            if self._stopping.is_set():
                return
            if was_asked:
                self._wake.clear()
            # A record that can't be read is the driver's to report, and a lease that lapses meanwhile is safe.
            with suppress(LoopctlError, OSError):
                was_asked = self.slot.link_file.take_request() or was_asked
                if was_asked or self._is_renewal_due() or self._is_new_work_due():
                    self.publish(holds=True)

    def _is_renewal_due(self) -> bool:
        pause = self.slot.remote.term / _RENEWALS_PER_TERM if self.last_attempt.renewed else self.retry_seconds
        return uptime() - self.last_attempt.began >= pause

    def _is_new_work_due(self) -> bool:
        """Hosts limit the pushes to a repository, so all loops of this clone share one pause."""
        if self.last_attempt.problem:
            return False  # The next renewal tries again.
        with suppress(FileNotFoundError):
            if abs(time.time() - os.path.getmtime(self._stamp)) < self._config.publish_seconds:
                return False
        return self._fingerprint() != self._published

    def _fingerprint(self) -> object:
        record = load_record(self._repo, self._key)
        newest = read_newest_cache(WorktreeStore(self._repo, self._repo.absolute(record.seen.worktree)))
        paths = [loop_folder(self._repo, self._key, name) for name in ("record.json", MESSAGES)]
        if record.grants.plan_file:
            paths.append(plan_path(self._repo, record))
        return (newest and newest.commit, [os.stat(path).st_mtime_ns for path in paths if os.path.exists(path)])

    @property
    def _stamp(self) -> str:
        return self._repo.data("publish-stamp")
