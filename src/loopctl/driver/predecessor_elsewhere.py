"""Ask the remote about the loop that this one waits for, which another machine may be running or may have finished."""

import time

from loopctl.driver.run import Run
from loopctl.errors import BusyError
from loopctl.git.objects import diff_trees
from loopctl.git.plumbing import Git
from loopctl.git.transport import RemoteError
from loopctl.loops.cleaned_loops import CleanedLoop, link_of, read_cleaned, write_cleaned
from loopctl.loops.history.not_work import as_they_were_lent
from loopctl.loops.model import Stop
from loopctl.loops.predecessor import ELSEWHERE, Fate, Predecessor, awaited_record
from loopctl.remote.card import Card
from loopctl.remote.catalog import find_card
from loopctl.remote.incoming.contents import Contents, fetch_contents
from loopctl.remote.lfs_content import store_lfs_content
from loopctl.remote.link import link_file_of_loop
from loopctl.remote.ownership import is_ours
from loopctl.remote.sightings import Sightings
from loopctl.remote.slot import Slot
from loopctl.system.machine import uptime

_FATES: dict[str, Fate] = {
    Stop.DONE: Fate.DONE,
    Stop.QUEUED: Fate.QUEUED,
    Stop.CANCELLED: Fate.CANCELLED,
    **dict.fromkeys((Stop.FAILED, Stop.STALLED, Stop.ERROR), Fate.FAILED),
    **dict.fromkeys((Stop.BLOCKED, Stop.APPROVAL, Stop.BUDGET, Stop.LIMITED), Fate.NEEDS_PERSON),
}


def fate_on_remote(card: Card) -> Fate:
    if card.is_held:
        return Fate.RUNNING
    return _FATES.get(card.summary.stop, Fate.INTERRUPTED)


class Lookout:
    def __init__(self, run: Run, slot: Slot) -> None:
        self._run = run
        self._remote = slot.remote
        self._remote_id = slot.link.after
        self._next_look = 0.0
        self._sightings = Sightings()
        self._last_seen: Predecessor | None = None

    def predecessor(self) -> Predecessor | None:
        """Return None where this clone knows best. Once the work is done, it is fetched, and that holds again."""
        if self._remote_id and uptime() >= self._next_look:
            self._next_look = uptime() + self._remote.look_seconds
            try:
                self._last_seen = self._look()
            except (RemoteError, BusyError):
                pass  # The next look tries again.
        return self._last_seen

    def _look(self) -> Predecessor | None:
        run = self._run
        cleaned = read_cleaned(run.repo, run.record.grants.waits_for)
        if cleaned and cleaned.was_done:
            return None
        asked_at = uptime()
        card = find_card(run.repo, self._remote, self._remote_id)
        if card is None or card.problem or self._is_here(card):
            return None
        [card] = self._sightings.judge([card], asked_at)
        fate = fate_on_remote(card)
        if fate is not Fate.DONE:
            return Predecessor(run.record.grants.after_id, fate)
        self._take_work(fetch_contents(run.repo, run.config, self._remote, card))
        return None

    def _is_here(self, card: Card) -> bool:
        repo = self._run.repo
        earlier = awaited_record(repo, self._run.record)
        if earlier is None:
            return False
        link = link_file_of_loop(repo, earlier.key, earlier.id).read()
        return link is not None and is_ours(repo, link, card)

    def _take_work(self, contents: Contents) -> None:
        """Keep it as that of a loop which was cleaned: it has no worktree here, and none of its commands runs."""
        run = self._run
        git = Git(run.repo.common_dir)
        saved = contents.checkpoint
        store_lfs_content(run.repo, contents.lfs_content)
        changed = set(diff_trees(git, saved.base, saved.files)) if saved.head == contents.tip else set()
        changed -= {*contents.ignored_loans, *as_they_were_lent(git, contents.loans, saved.files, changed)}
        cleaned = CleanedLoop(
            link=link_of(self._remote_id, ELSEWHERE),
            id="",  # Its name must not come to mean a loop that was cleaned here.
            was_done=True,
            branch=contents.card.summary.branch,
            base_branch="",
            tip=contents.tip,
            saved_files=saved.files,
            uncommitted=tuple(sorted(changed)),
            time=time.time(),
        )
        write_cleaned(run.repo, cleaned)
        with run.edit_record() as record:
            record.grant(record.grants._replace(waits_for=cleaned.link))
