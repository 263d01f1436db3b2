"""Finding the file that defines a build or review agent's role."""

import os
from glob import escape, glob

from loopctl.loops.default_places import claude_folder
from loopctl.loops.document_folder import Documents


def read_definition(agent: str, documents: Documents, home: str) -> str:
    """Read it from the session, the project, the user's own agents, or a plugin that the user installed."""
    in_session = documents.read(f"agents/{agent}.md")
    if in_session:
        return in_session
    for folder in _agent_folders(home):
        path = os.path.join(folder, f"{agent}.md")
        if os.path.isfile(path) and _is_trusted(path):
            return _read_markdown(os.path.realpath(path))
    return ""


def _agent_folders(home: str) -> list[str]:
    user = claude_folder()
    plugins = glob(f"{escape(user)}/plugins/cache/*/*/*/agents")
    newest_first = sorted(plugins, key=os.path.getmtime, reverse=True)
    return [os.path.join(home, ".claude", "agents"), os.path.join(user, "agents"), *newest_first]


def _is_trusted(path: str) -> bool:
    """A clone can bring links along, so outside the user's own folder only real files count."""
    return path.startswith(claude_folder()) or os.path.realpath(path) == path


def _read_markdown(path: str) -> str:
    folder, name = os.path.split(path)
    return Documents(folder).read(name) if name.endswith(".md") else ""
