"""Give Gemini CLI hooks for one turn, as an extension that is linked into its folder for that long.

Nothing else serves. It has no flag for hooks, it ignores system settings unless root owns them, and the other
settings files are the user's or the project's.
"""

import json
import os
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from loopctl import __version__
from loopctl.agents.gemini.settings import gemini_home
from loopctl.system.atomic_files import write_atomic


@contextmanager
def linked_extension(scratch: str, hook_entries: Mapping[str, object]) -> Iterator[str]:
    """Keep an extension with these hooks linked while the block runs, and give its name.

    Each loop has a name of its own, so that none takes another's link away, and a link that a kill left behind goes
    with the loop's next turn. Gemini CLI passes over a link that leads nowhere.
    """
    name = f"loopctl-{zlib.crc32(os.fsencode(scratch)):08x}"
    folder = os.path.join(scratch, name)
    _write_json(os.path.join(folder, "gemini-extension.json"), {"name": name, "version": __version__})
    _write_json(os.path.join(folder, "hooks", "hooks.json"), {"hooks": hook_entries})
    link = os.path.join(gemini_home(), "extensions", name)
    os.makedirs(os.path.dirname(link), exist_ok=True)
    _remove(link)
    try:
        os.symlink(folder, link)
        yield name
    finally:
        _remove(link)


def _write_json(path: str, content: Mapping[str, object]) -> None:
    write_atomic(path, json.dumps(content).encode(), durable=False)


def _remove(link: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(link)
