"""Put loopctl's hooks into an agent's settings, and take them out, around whatever else is there."""

from typing import Any

from loopctl.errors import BadFileError
from loopctl.install.hook_commands import AGENT_MARK
from loopctl.install.json_editing import JsonText, Route
from loopctl.system.text_files import TextFile

Entries = dict[str, list[dict[str, Any]]]


class Settings:
    def __init__(self, file: TextFile, *, allow_comments: bool) -> None:
        self._file = file
        self.blank = None if file.raw.strip(" \t\r\n") else file.raw
        """The file's text, if that is only white space."""
        text = file.raw if self.blank is None else "{}" + file.newline
        self._json = JsonText(file.path, text, newline=file.newline, allow_comments=allow_comments)
        self._expect((), dict)
        if "hooks" in self._json.get(()):
            self._expect(("hooks",), dict)

    def encode(self) -> bytes:
        return self._file.encode_raw(self._json.text)

    def is_empty(self) -> bool:
        return "".join(self._json.text.split()) == "{}"

    def our_hooks(self) -> Entries:
        """Our hooks in their groups, without any that the user put beside them."""
        found: Entries = {}
        for event, groups in self._events().items():
            for group in groups:
                if ours := [hook for hook in _hooks_of(group) if _is_ours(hook)]:
                    found.setdefault(event, []).append({**group, "hooks": ours})
        return found

    def empty_containers(self) -> dict[str, str]:
        """How those that installing would fill are spelled now, which their filled form can't tell."""
        routes: list[Route] = [(), *([("hooks",)] if "hooks" in self._json.get(()) else [])]
        routes += [("hooks", event) for event in self._events()]
        return {_name(route): self._json.source(route) for route in routes if not self._json.get(route)}

    def install(self, entries: Entries) -> None:
        """Appends, and leaves what is right in place: Codex ties its approval of a hook to its position."""
        if "hooks" not in self._json.get(()):
            self._json.append((), {}, "hooks")
        present = self.our_hooks()
        for event in present.keys() - entries.keys():
            self._remove_from(event)
            self._tidy(("hooks", event), {})
        for event, groups in entries.items():
            if present.get(event) == groups:
                continue
            if event not in self._json.get(("hooks",)):
                self._json.append(("hooks",), [], event)
            self._expect(("hooks", event), list)
            self._remove_from(event)
            for group in groups:
                self._json.append(("hooks", event), group)

    def uninstall(self, empty_before: dict[str, str]) -> None:
        if not (events := list(self.our_hooks())):
            return
        for event in reversed(events):
            self._remove_from(event)
            self._tidy(("hooks", event), empty_before)
        self._tidy(("hooks",), empty_before)
        self._tidy((), empty_before)

    def _events(self) -> dict[str, list[Any]]:
        hooks = self._json.get(()).get("hooks", {})
        return {event: groups for event, groups in hooks.items() if isinstance(groups, list)}

    def _remove_from(self, event: str) -> None:
        for position, group in reversed(list(enumerate(self._events()[event]))):
            ours = [index for index, hook in enumerate(_hooks_of(group)) if _is_ours(hook)]
            if ours and len(ours) == len(group["hooks"]):
                self._json.remove(("hooks", event, position))
            else:
                for index in reversed(ours):
                    self._json.remove(("hooks", event, position, "hooks", index))

    def _tidy(self, route: Route, empty_before: dict[str, str]) -> None:
        """Give a container that we emptied its old spelling, or remove it if we made it."""
        now, before = self._json.source(route), empty_before.get(_name(route))
        if before is not None and "".join(now.split()) == "".join(before.split()):
            self._json.replace(route, before)
        elif route and not now[1:-1].strip():
            self._json.remove(route)

    def _expect(self, route: Route, kind: type) -> None:
        if not isinstance(self._json.get(route), kind):
            subject = f"`{'.'.join(map(str, route))}` " if route else ""
            problem = f"{subject}must be a JSON {'object' if kind is dict else 'array'}"
            hint = "Correct it in an editor, then run the command again."
            raise BadFileError(self._file.path, problem, line=self._json.line(route), hint=hint)


def _name(route: Route) -> str:
    return "/".join(map(str, route))


def _hooks_of(group: Any) -> list[Any]:
    hooks = group.get("hooks") if isinstance(group, dict) else None
    return hooks if isinstance(hooks, list) else []


def _is_ours(hook: Any) -> bool:
    return isinstance(hook, dict) and AGENT_MARK in str(hook.get("command"))
