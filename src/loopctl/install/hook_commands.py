"""Spell the shell commands that get installed.

They stay in users' files for good, and Codex asks for approval again when one changes. So they hold no path: each
finds the repository from where it runs, hands over to a shim in its git folder, and exits 0 whatever happens.
"""

import shlex

from loopctl.agents.hook_protocol import HOOK_EVENTS, opening_of_command
from loopctl.agents.registry import hooks_of

AGENT_MARK = "/loopctl/agent-hook"
"""Every agent command holds this text, which tells ours from the user's own."""

# Gemini CLI replaces `$NAME` and `${NAME}` in its settings when NAME is set, hence `${PWD-}` and the odd names.
_HERE = "${PWD-}"
# `-O` keeps another user's folder further up from supplying the shim.
_FIND_AND_SOURCE = (
    'trap "exit 0" EXIT; cd -P . 2>/dev/null; _dir={start}/; '
    'while [ "$_dir" != "${{_dir%/*}}" ]; do _dir=${{_dir%/*}}; _git=$_dir/.git; '
    'if [ -f "$_git" ]; then read -r _key _git <"$_dir/.git"; case $_git in /*) ;; *) _git=$_dir/$_git;; esac; fi; '
    'for _common in "$_git" "${{_git%/*/*}}"; do '
    '[ -O "$_common/loopctl/{shim}" ] && . "$_common/loopctl/{shim}"; done; done'
)

# git appends the hook's arguments, which `:` takes.
CONFIG_HOOK = "_by_config=1; " + _FIND_AND_SOURCE.format(start=_HERE, shim="post-checkout") + "; :"


def agent_commands(agent_name: str) -> dict[str, str]:
    """Return the agent's command for each of loopctl's hook events."""
    return {event: _agent_command(agent_name, event) for event in HOOK_EVENTS}


def manager_line(arguments: str = '"$@"') -> str:
    """Return the line for a post-checkout hook that someone else owns. It does nothing in a clone without loopctl."""
    shim = '"$(git rev-parse --git-common-dir)/loopctl/post-checkout"'
    return f'loopctl={shim}; [ ! -f "$loopctl" ] || /bin/sh "$loopctl" {arguments} || :'


def _agent_command(agent_name: str, event: str) -> str:
    protocol = hooks_of(agent_name)
    start = _HERE
    if protocol.hooks_follow_cd:
        start = "${" + protocol.project_variable + "-" + _HERE + "}"
    script = opening_of_command(agent_name, event) + _FIND_AND_SOURCE.format(start=start, shim="agent-hook")
    if protocol.runs_hooks_with_sh:
        return script
    return f"exec /bin/sh -c {shlex.quote(script)}"
