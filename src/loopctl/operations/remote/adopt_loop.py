"""Write a loop that has arrived: its record, what lies beside that, its documents, and last of all its state."""

import json
import os
from contextlib import suppress

from loopctl.checkpoints.stored_format import LOOP_REFS
from loopctl.driver.outbox import remove_outbox
from loopctl.git.plumbing import Git
from loopctl.git.refs import change_refs
from loopctl.loops.cleaned_loops import link_of
from loopctl.loops.history.files import FINDINGS, PRESENT_STEP, history_file
from loopctl.loops.messages import DamagedMessagesError, Messages, decode_messages, read_messages, write_messages
from loopctl.loops.model import Stop
from loopctl.loops.predecessor import ELSEWHERE
from loopctl.loops.record.parts import Grants, Local, Progress
from loopctl.loops.record.store import loop_folder, replace_record, write_lock
from loopctl.loops.record.transitions import Record
from loopctl.loops.save_state import DOCUMENTS
from loopctl.remote.incoming.arriving_loop import ArrivingLoop
from loopctl.remote.incoming.last_sent import files_last_sent
from loopctl.remote.incoming.place_plan import place_plan
from loopctl.remote.link import Link
from loopctl.remote.parcel_format import BESIDE_RECORD, HISTORY, LOOP_FOLDER, MESSAGES, below
from loopctl.remote.reasons import HANDED_OFF
from loopctl.repository import Repository
from loopctl.system.atomic_files import write_atomic


def adopt_loop(repo: Repository, arriving: ArrivingLoop, accepted: Grants, known: Record, link: Link) -> None:
    """`known` is this clone's record of the loop, which is empty if it was never here. `link` is from then too."""
    loop = arriving.loop
    with write_lock(repo, loop.key):
        remove_outbox(repo, known)
        record = _record_here(repo, arriving, accepted, known, link)
        write_messages(repo, loop.key, _with_unsent_messages(repo, arriving, link))
        _keep_loop_files(repo, arriving)
        # A state without its record would run without its verify command.
        replace_record(repo, record)
        _write_beside_record(repo, arriving, record)
        _write_documents(repo, arriving, link)
        loop.changed = True
        loop.save()


def _record_here(repo: Repository, arriving: ArrivingLoop, accepted: Grants, known: Record, link: Link) -> Record:
    loop = arriving.loop
    after = arriving.contents.card.summary.after
    grants = accepted._replace(
        may_push=accepted.may_push or known.grants.may_push,
        search_path=known.grants.search_path,
        plan_file=place_plan(repo, arriving, known, link),
        waits_for=(known.grants.waits_for or link_of(after, ELSEWHERE)) if after else "",
    )
    record = Record(loop.key, progress=_progress_here(arriving), grants=grants, local=Local(known.local.instance))
    record.observe_own_edit(loop)
    record.require_set_up()
    return record


def _progress_here(arriving: ArrivingLoop) -> Progress:
    # A pull request in the state would otherwise count as leave to push.
    progress = arriving.record.progress._replace(reported_pr=arriving.loop.pull_request)
    machine = arriving.contents.card.writer.machine
    if progress.stop is None:
        return progress._replace(stop=Stop.INTERRUPTED, reason=f"it was cut off on {machine}")
    if progress.stop is Stop.PAUSED and progress.reason == HANDED_OFF:
        return progress._replace(stop=Stop.QUEUED, reason=f"handed off by {machine}")
    return progress


def _write_beside_record(repo: Repository, arriving: ArrivingLoop, record: Record) -> None:
    files = arriving.contents.files
    paths = {name: loop_folder(repo, record.key, name) for name in BESIDE_RECORD}
    paths[HISTORY] = history_file(repo, record, HISTORY)
    for name, path in paths.items():
        if path and name in files:
            write_atomic(path, files[name])
    # These tell how things stood here when the loop left.
    for name in (PRESENT_STEP, FINDINGS):
        with suppress(FileNotFoundError):
            os.unlink(history_file(repo, record, name))


def _with_unsent_messages(repo: Repository, arriving: ArrivingLoop, link: Link) -> Messages:
    """Repeat what `tell` did here and never published. A message that was published may have been withdrawn since."""
    try:
        here = read_messages(repo, arriving.loop.key).standing
    except DamagedMessagesError:
        return arriving.messages
    published = _published_messages(repo, link).standing
    withdrawn_here = {message.text for message in published} - {message.text for message in here}
    messages = arriving.messages.without(withdrawn_here)
    for message in here:
        has_arrived = any(other.text == message.text for other in messages.standing)
        if message not in published and not has_arrived:
            messages = messages.with_added(message.text, message.question)
    return messages


def _published_messages(repo: Repository, link: Link) -> Messages:
    data = files_last_sent(repo, link, MESSAGES).get(MESSAGES, b"")
    try:
        return decode_messages(json.loads(data))
    except (ValueError, KeyError, TypeError):
        return Messages()


def _keep_loop_files(repo: Repository, arriving: ArrivingLoop) -> None:
    """The outbox is made anew from this copy, with the drafts of the step under way."""
    git = Git(repo.common_dir)
    tree = f"{arriving.contents.card.parcel}:{LOOP_FOLDER}"
    commit = git.text("commit-tree", "--no-gpg-sign", "-m", "loopctl: loop files", tree)
    change_refs(repo, git, {LOOP_REFS + arriving.loop.key: commit})


def _write_documents(repo: Repository, arriving: ArrivingLoop, link: Link) -> None:
    """One that was edited here after it was published stays beside the new one, as `NAME.1`."""
    documents = arriving.loop.documents
    if documents is None:
        return
    folder = f"{LOOP_FOLDER}{DOCUMENTS}/"
    published = files_last_sent(repo, link, folder)
    for name in below(folder, dict.fromkeys(arriving.contents.files, "")):
        data = arriving.contents.files[folder + name]
        if os.path.join(documents.folder, name) == arriving.loop.path:
            continue
        if documents.read_bytes(name) == published.get(folder + name):
            documents.write(name, data)
        else:
            documents.write_keeping_old(name, data)
