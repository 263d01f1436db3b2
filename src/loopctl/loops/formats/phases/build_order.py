"""The build phase's agents: who they are, in what order, and which are still to run."""

import re

from loopctl.loops.documents import Documents
from loopctl.loops.formats.key_lines import KeyLines, unquote
from loopctl.loops.values import COMPLETE, whole_number, word

REVIEWER = "loop-reviewer"
DEPLOYER = "opnet-deployer"
_VALIDATOR = "cross-layer-validator"
_COMPONENTS = ("contract", "frontend", "backend")
_ON_CHAIN = (DEPLOYER, "opnet-e2e-tester", "opnet-adversarial-tester")
_UI_TESTER = "opnet-ui-tester"
_AFTER_AUDIT = (*_ON_CHAIN, _UI_TESTER)
_OPNET_ORDER = (
    *(f"opnet-{component}-dev" for component in _COMPONENTS),
    *(_VALIDATOR, "opnet-auditor", "opnet-adversarial-auditor", *_AFTER_AUDIT),
)
PLACES = {
    "validating": _VALIDATOR,
    "auditing": "opnet-auditor",
    "adversarial_auditing": "opnet-adversarial-auditor",
    "deploying": DEPLOYER,
    "e2e_testing": "opnet-e2e-tester",
    "adversarial_testing": "opnet-adversarial-tester",
    "testing": _UI_TESTER,
}
"""Statuses inside build, and the agent that each stands at."""
_SETTLED = (*COMPLETE, "skipped")
_NAME = re.compile(r"\w[\w.-]{0,99}")
_LABEL = re.compile(r"^(?:step\s*\d+\w?\s*[:.)]?|\d+[:.)]|-\s|agents?\s*:|name\s*:|[\s\[\]{}])+", re.IGNORECASE)


class BuildPlan:
    def __init__(self, keys: KeyLines, documents: Documents) -> None:
        self._keys = keys
        self._statuses = {name: word(status) for name, status in keys.mapping("agent_status").items()}
        self._place = PLACES.get(word(keys.get("current_phase"))) or PLACES.get(word(keys.get("status")))
        is_opnet = word(keys.get("project_type")) == "opnet"
        defined = [name.removesuffix(".md") for name in documents.names_in("agents") if name.endswith(".md")]

        def usable(names: list[str]) -> list[str]:
            unique = (name for name in dict.fromkeys(names) if _NAME.fullmatch(name) and name != REVIEWER)
            return [name for name in unique if is_opnet or not name.startswith("opnet-")]

        known = [*self._statuses, *defined]
        self.agents = (
            usable(_named_in_plan(keys, {*known, *_OPNET_ORDER}))
            or (self._opnet_agents() if is_opnet else usable(known))
            or ["loop-builder"]
        )

    def passed_over(self) -> list[str]:
        """Agents that the loop's place shows to be done, although the plugin did not record it."""
        if self._place in self.agents:
            return self.agents[: self.agents.index(self._place)]
        if self._place:
            return [name for name in self.agents if name in _OPNET_ORDER[: _OPNET_ORDER.index(self._place)]]
        if all(self._statuses.get(name, "pending") == "pending" for name in self.agents):
            digits = re.match(r"\d*", self._keys.get("current_step"))
            number = whole_number(digits[0] if digits else "") or 1
            return self.agents[: number - 1] if number <= len(self.agents) else []
        return []

    def remaining(self) -> list[str]:
        held_back = self.held_back()
        return [name for name in self._unsettled() if name not in held_back]

    def held_back(self) -> list[str]:
        """Deploying, and testing what is deployed, need a passed audit."""
        unsettled = self._unsettled()
        verdict = word(self._keys.get("audit_verdict"))
        # The plugin reaches the deployer only past a good audit, whether or not it wrote the verdict down.
        reached = self._place == DEPLOYER or self._statuses.get(DEPLOYER) == "in_progress"
        if DEPLOYER not in unsettled or verdict.startswith("pass") or (reached and not verdict):
            return []
        return [name for name in unsettled if name in _ON_CHAIN]

    def may_give_verdict(self, agent: str) -> bool:
        """Where a deployment hangs on it, only auditors may, and a later one can't overrule a failed audit."""
        auditors = [name for name in self.agents if name.endswith("auditor")]
        has_failed = word(self._keys.get("audit_verdict")).startswith("fail")
        return DEPLOYER not in self.agents or agent in (auditors[:1] if has_failed else auditors)

    def builders_and_auditors(self) -> list[str]:
        return [name for name in self.agents if name not in _AFTER_AUDIT]

    def was_interrupted(self, agent: str) -> bool:
        return self._place == agent or self._statuses.get(agent) == "in_progress"

    def _unsettled(self) -> list[str]:
        passed_over = set(self.passed_over())
        return [name for name in self.agents if name not in passed_over and self._statuses.get(name) not in _SETTLED]

    def _opnet_agents(self) -> list[str]:
        flags = self._keys.mapping("components")
        components = [name for name in _COMPONENTS if word(flags.get(name, "")) in ("true", "yes")]
        return [
            *(f"opnet-{component}-dev" for component in components),
            *([_VALIDATOR] if len(components) > 1 else []),
            "opnet-auditor",
            *(["opnet-adversarial-auditor", *_ON_CHAIN] if "contract" in components else []),
            *([_UI_TESTER] if "frontend" in components else []),
        ]


def _named_in_plan(keys: KeyLines, known: set[str]) -> list[str]:
    """`execution_plan` is whatever a model chose to write: a list, labelled steps, or prose that names nobody."""
    lines = [keys.get("execution_plan"), *keys.lines_under("execution_plan")]
    pieces = [piece.strip() for line in lines for piece in re.split(r"->|[,;+→]", line) if piece.strip()]
    is_list = len(pieces) > 1 and all(_NAME.fullmatch(_bare(piece)) for piece in pieces)
    names = []
    for piece in pieces:
        bare = _bare(piece)
        if _NAME.fullmatch(bare) and not bare.isdecimal() and (is_list or "-" in bare or _LABEL.match(piece)):
            names.append(bare)
        else:
            names += [name for name in re.findall(r"\w[\w-]*", piece) if name in known]
    return names


def _bare(piece: str) -> str:
    return unquote(_LABEL.sub("", piece).rstrip("]} "))
