"""The first state of a buidl session that `start` begins from an idea."""

import os

from loopctl.loops.default_places import default_branch, relative_worktree
from loopctl.loops.formats.phases.loop import PhasesLoop
from loopctl.loops.formats.phases.session_documents import IDEA
from loopctl.loops.formats.phases.state_file import LOOP_FOLDER, STATE_FILE, shared_state_file
from loopctl.loops.untrusted_values import timestamp, utf8
from loopctl.repository import Repository
from loopctl.system.text_files import TextFile

_FIRST_STATE = """\
status: challenging
session_name: {name}
cycle: 0
max_cycles: 3
worktree_path: {worktree}
worktree_branch: {branch}
pr_url: ""
started_at: {now}
current_phase: challenge
project_type: generic
tokens_used: 0
agent_status:
  loop-builder: pending
current_step: 0
"""


def new_loop(repo: Repository, name: str, idea: str) -> PhasesLoop:
    text = _FIRST_STATE.format(
        name=name, worktree=relative_worktree(name), branch=default_branch(name), now=timestamp()
    )
    loop = PhasesLoop(repo, repo.root, TextFile(_state_path(repo.root, name), utf8(text)))
    loop.documents.write(IDEA, utf8(f"{idea}\n"))
    return loop


def _state_path(root: str, name: str) -> str:
    """Use the one file that the plugin reads, unless another loop has it."""
    if shared_state_file(root):
        return os.path.join(PhasesLoop.documents_folder(root, name), STATE_FILE)
    return os.path.join(root, LOOP_FOLDER, STATE_FILE)
