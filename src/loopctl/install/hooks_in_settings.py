"""Put loopctl's hooks into an agent's settings, and take them out, around whatever else is there.

Every agent's settings have the shape `{"hooks": {EVENT: [GROUP, ...]}}`, and each group lists its own "hooks".
"""

from typing import Any

from loopctl.errors import BadFileError
from loopctl.install.hook_commands import AGENT_MARK
from loopctl.install.json_editing import CORRECT_IT, ROOT, JsonText, Route
from loopctl.system.text_files import TextFile

Entries = dict[str, list[dict[str, Any]]]
"""The groups of hooks for each event."""

_HOOKS: Route = ("hooks",)


class Settings:
    """One settings file, changed in memory until it is encoded."""

    def __init__(self, file: TextFile, *, allow_comments: bool) -> None:
        self._file = file
        self.blank: str | None = None
        """The file's text, if that is only white space."""
        text = file.raw
        if not text.strip(" \t\r\n"):
            self.blank = text
            text = "{}" + file.newline
        self._json = JsonText(file.path, text, newline=file.newline, allow_comments=allow_comments)
        self._expect(ROOT, dict)
        if self._has_hooks_key():
            self._expect(_HOOKS, dict)

    def encode(self) -> bytes:
        return self._file.encode_raw(self._json.text)

    def is_empty(self) -> bool:
        return _without_space(self._json.text) == "{}"

    def our_hooks(self) -> Entries:
        """Return our hooks in their groups, without any that the user put beside them."""
        found: Entries = {}
        for event, groups in self._events().items():
            for group in groups:
                ours = [hook for hook in _hooks_of(group) if _is_ours(hook)]
                if ours:
                    found.setdefault(event, []).append({**group, "hooks": ours})
        return found

    def empty_containers(self) -> dict[str, str]:
        """Return how the empty containers are spelled, which can't be told once installing has filled them."""
        routes = [ROOT]
        if self._has_hooks_key():
            routes.append(_HOOKS)
        routes += [("hooks", event) for event in self._events()]
        return {_name(route): self._json.source(route) for route in routes if not self._json.get(route)}

    def install(self, entries: Entries) -> None:
        """Append our hooks. Those that are right stay in place, since Codex ties its approval to a hook's position."""
        if not self._has_hooks_key():
            self._json.append(ROOT, {}, "hooks")
        present = self.our_hooks()
        for event in present.keys() - entries.keys():
            self._remove_ours(event)
            self._tidy(("hooks", event), {})
        for event, groups in entries.items():
            if present.get(event) != groups:
                self._replace_ours(event, groups)

    def uninstall(self, empty_before: dict[str, str]) -> None:
        """Remove our hooks. `empty_before` is what `empty_containers` gave before they were installed."""
        events = list(self.our_hooks())
        if not events:
            return
        for event in reversed(events):
            self._remove_ours(event)
            self._tidy(("hooks", event), empty_before)
        self._tidy(_HOOKS, empty_before)
        self._tidy(ROOT, empty_before)

    def _has_hooks_key(self) -> bool:
        return "hooks" in self._json.get(ROOT)

    def _events(self) -> dict[str, list[Any]]:
        hooks = self._json.get(ROOT).get("hooks", {})
        return {event: groups for event, groups in hooks.items() if isinstance(groups, list)}

    def _replace_ours(self, event: str, groups: list[dict[str, Any]]) -> None:
        if event not in self._json.get(_HOOKS):
            self._json.append(_HOOKS, [], event)
        self._expect(("hooks", event), list)
        self._remove_ours(event)
        for group in groups:
            self._json.append(("hooks", event), group)

    def _remove_ours(self, event: str) -> None:
        groups = self._events()[event]
        # Going backwards keeps the numbers of those that are still to be removed.
        for group_number in reversed(range(len(groups))):
            hooks = _hooks_of(groups[group_number])
            ours = [number for number, hook in enumerate(hooks) if _is_ours(hook)]
            if ours and len(ours) == len(hooks):
                self._json.remove(("hooks", event, group_number))
            else:
                for hook_number in reversed(ours):
                    self._json.remove(("hooks", event, group_number, "hooks", hook_number))

    def _tidy(self, route: Route, empty_before: dict[str, str]) -> None:
        """Give a container that we emptied its old spelling, or remove it if we made it."""
        now = self._json.source(route)
        before = empty_before.get(_name(route))
        if before is not None and _without_space(now) == _without_space(before):
            self._json.replace(route, before)
        elif route != ROOT and _without_space(now) in ("{}", "[]"):
            self._json.remove(route)

    def _expect(self, route: Route, kind: type) -> None:
        if isinstance(self._json.get(route), kind):
            return
        problem = "must be a JSON object" if kind is dict else "must be a JSON array"
        if route != ROOT:
            problem = f"`{'.'.join(map(str, route))}` {problem}"
        raise BadFileError(self._file.path, problem, line=self._json.line(route), hint=CORRECT_IT)


def _name(route: Route) -> str:
    """Spell a route as the ledger stores it."""
    return "/".join(map(str, route))


def _without_space(text: str) -> str:
    return "".join(text.split())


def _hooks_of(group: Any) -> list[Any]:
    if isinstance(group, dict) and isinstance(group.get("hooks"), list):
        return list(group["hooks"])
    return []


def _is_ours(hook: Any) -> bool:
    return isinstance(hook, dict) and AGENT_MARK in str(hook.get("command"))
