"""Write a plugin for `--plugin-dir`, which is how Copilot CLI takes hooks for one launch."""

import json
import os
from collections.abc import Mapping

from loopctl.system.atomic_files import write_atomic


def write_plugin(scratch: str, name: str, hook_entries: Mapping[str, object]) -> list[str]:
    """Return the arguments that load it."""
    folder = os.path.join(scratch, name)
    files = {"plugin.json": {"name": name, "hooks": "hooks.json"}, "hooks.json": {"hooks": hook_entries}}
    for file_name, content in files.items():
        write_atomic(os.path.join(folder, file_name), json.dumps(content).encode(), durable=False)
    return ["--plugin-dir", folder]
