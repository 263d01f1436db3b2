"""No code names an agent outside that agent's package. Comments, docstrings and help examples may."""

import ast
import re

from loopctl.agents.registry import AGENT_NAMES
from tests.support.tools import PROJECT

SOURCE = PROJECT / "src/loopctl"

MAY_NAME_ANY = (
    "agents/registry.py",
    # The formats, and the plugin's mode, are those of Claude Code's plugins, whichever agent drives them.
    "driver/modes/ralph_plugin.py",
    "driver/plugin_silencing.py",
    "loops/formats/",
    "loops/default_places.py",
    # The tool of feature lists keeps its notes in a file that is named after an agent.
    "loops/plans/data/stories.py",
)
# Loops keep their state and worktrees in `.claude/`, and a damaged worktree may hold any tool's dot folder.
DOT_FOLDER = re.compile(rf"(?<!\w)\.claude\b|^\.({'|'.join(AGENT_NAMES)})$")


def words_in_code(node):
    """Give each name and string below this node, with its line."""
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    is_help_examples = isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "EXAMPLES"
    if is_docstring or is_help_examples:
        return
    for _, field in ast.iter_fields(node):
        if isinstance(field, str):
            yield node.lineno, field
    for child in ast.iter_child_nodes(node):
        yield from words_in_code(child)


def mentions(relative_path, source):
    if relative_path.startswith(MAY_NAME_ANY):
        return []
    foreign = [name for name in AGENT_NAMES if not relative_path.startswith(f"agents/{name}/")]
    found = []
    for line, word in words_in_code(ast.parse(source)):
        if any(name in DOT_FOLDER.sub("", word).lower() for name in foreign):
            found.append(f"{relative_path}:{line}: {word}")
    return found


def test_the_search_finds_names_in_code_and_only_there():
    named = ("import loopctl.agents.codex", "from loopctl.agents.claude import x", "x.gemini_args", "f('CLAUDE_PID')")
    for source in named:
        assert mentions("install/any.py", source)
    for source in ("# Claude", "'''Codex'''", "EXAMPLES = ('--agent codex',)", "x = '.claude/worktrees'"):
        assert not mentions("install/any.py", source)
    assert mentions("agents/codex/launch.py", "x = 'claude'")
    assert not mentions("agents/codex/launch.py", "x = 'codex'")


def test_no_agent_is_named_outside_its_package():
    found = []
    for path in sorted(SOURCE.rglob("*.py")):
        found += mentions(path.relative_to(SOURCE).as_posix(), path.read_text())
    assert found == []
