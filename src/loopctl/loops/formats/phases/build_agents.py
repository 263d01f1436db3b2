"""The build phase's agents: who they are, in what order, and which are still to run."""

import re

from loopctl.loops.document_folder import Documents
from loopctl.loops.formats.key_lines import KeyLines, unquote
from loopctl.loops.untrusted_values import COMPLETE, whole_number, word

REVIEWER = "loop-reviewer"
DEPLOYER = "opnet-deployer"

_DEFAULT_BUILDER = "loop-builder"
_DEVELOPERS = {"contract": "opnet-contract-dev", "frontend": "opnet-frontend-dev", "backend": "opnet-backend-dev"}
_VALIDATOR = "cross-layer-validator"
_AUDITOR = "opnet-auditor"
_ADVERSARIAL_AUDITOR = "opnet-adversarial-auditor"
_E2E_TESTER = "opnet-e2e-tester"
_ADVERSARIAL_TESTER = "opnet-adversarial-tester"
_UI_TESTER = "opnet-ui-tester"

_ON_CHAIN = (DEPLOYER, _E2E_TESTER, _ADVERSARIAL_TESTER)
_AFTER_AUDIT = (*_ON_CHAIN, _UI_TESTER)
_OPNET_ORDER = (*_DEVELOPERS.values(), _VALIDATOR, _AUDITOR, _ADVERSARIAL_AUDITOR, *_AFTER_AUDIT)

ONLY_REPORTING = (_VALIDATOR, _AUDITOR, _ADVERSARIAL_AUDITOR, *_AFTER_AUDIT)

AGENT_AT_STATUS = {
    "validating": _VALIDATOR,
    "auditing": _AUDITOR,
    "adversarial_auditing": _ADVERSARIAL_AUDITOR,
    "deploying": DEPLOYER,
    "e2e_testing": _E2E_TESTER,
    "adversarial_testing": _ADVERSARIAL_TESTER,
    "testing": _UI_TESTER,
}
"""The statuses inside build, and the agent that each stands at."""

_SETTLED = (*COMPLETE, "skipped")
_AGENT_NAME = r"\w[\w.-]{0,99}"
_LABEL = r"(?i)^(?:step\s*\d+\w?\s*[:.)]?|\d+[:.)]|-\s|agents?\s*:|name\s*:|[\s\[\]{}])+"
"""What may stand before an agent's name in `execution_plan`, such as `Step 2:`, `1.`, `- ` or `agent:`."""


class BuildOrder:
    """The agents as the state shows them now. Make a new one after the state has changed."""

    def __init__(self, keys: KeyLines, documents: Documents) -> None:
        self._keys = keys
        self._statuses = {name: word(status) for name, status in keys.mapping("agent_status").items()}
        self._agent_at_status = _agent_at_status(keys)
        self._audit_verdict = word(keys.get("audit_verdict"))
        defined = [name.removesuffix(".md") for name in documents.names_in("agents") if name.endswith(".md")]
        self.agents = _choose_agents(keys, known=[*self._statuses, *defined])

    def step_number(self, agent: str) -> int:
        return self.agents.index(agent) + 1

    def passed_over(self) -> list[str]:
        """List the agents that the loop's place shows to be done, although the plugin did not record it."""
        if self._agent_at_status in self.agents:
            return _before(self._agent_at_status, self.agents)
        if self._agent_at_status:
            earlier = _before(self._agent_at_status, list(_OPNET_ORDER))
            return [name for name in self.agents if name in earlier]
        if all(self._statuses.get(name, "pending") == "pending" for name in self.agents):
            return self._before_current_step()
        return []

    def remaining(self) -> list[str]:
        held_back = self.held_back()
        return [name for name in self._unsettled() if name not in held_back]

    def held_back(self) -> list[str]:
        """List the agents that wait for a passed audit: the deployer, and those that test what it deploys."""
        unsettled = self._unsettled()
        if DEPLOYER not in unsettled or self._has_passed_audit():
            return []
        return [name for name in unsettled if name in _ON_CHAIN]

    def may_give_verdict(self, agent: str) -> bool:
        """Tell whether this agent's audit verdict counts.

        Where a deployment hangs on it, only an auditor's does, and a later auditor can't overrule a failed audit.
        """
        if DEPLOYER not in self.agents:
            return True
        auditors = [name for name in self.agents if name.endswith("auditor")]
        if self._audit_verdict.startswith("fail"):
            return agent in auditors[:1]
        return agent in auditors

    def builders_and_auditors(self) -> list[str]:
        return [name for name in self.agents if name not in _AFTER_AUDIT]

    def has_begun(self) -> bool:
        return self._unsettled() != self.agents or any(self.was_interrupted(name) for name in self.agents)

    def counts_as_run(self, agent: str) -> bool:
        return agent in self.agents and agent not in self._unsettled() and self._statuses.get(agent) != "skipped"

    def was_interrupted(self, agent: str) -> bool:
        return self._agent_at_status == agent or self._statuses.get(agent) == "in_progress"

    def _has_passed_audit(self) -> bool:
        if self._audit_verdict:
            return self._audit_verdict.startswith("pass")
        # The plugin reaches the deployer only past a good audit, whether or not it wrote the verdict down.
        return self.was_interrupted(DEPLOYER)

    def _unsettled(self) -> list[str]:
        passed_over = set(self.passed_over())
        return [name for name in self.agents if name not in passed_over and self._statuses.get(name) not in _SETTLED]

    def _before_current_step(self) -> list[str]:
        """Go by the digits that `current_step` begins with, since it may read `2b`."""
        digits = re.match(r"\d+", self._keys.get("current_step"))
        number = whole_number(digits[0]) if digits else None
        if not number or number > len(self.agents):
            return []
        return self.agents[: number - 1]


def count_named_agents(keys: KeyLines, key: str) -> int:
    """Count the agents that `agent_status` or `execution_plan` names."""
    if key == "execution_plan":
        return len(set(_named_in_execution_plan(keys, known=set())))
    return len(keys.mapping(key))


def _before(agent: str, agents: list[str]) -> list[str]:
    return agents[: agents.index(agent)]


def _agent_at_status(keys: KeyLines) -> str:
    for key in ("current_phase", "status"):
        status = word(keys.get(key))
        if status in AGENT_AT_STATUS:
            return AGENT_AT_STATUS[status]
    return ""


def _choose_agents(keys: KeyLines, known: list[str]) -> list[str]:
    is_opnet = word(keys.get("project_type")) == "opnet"
    planned = _usable(_named_in_execution_plan(keys, {*known, *_OPNET_ORDER}), is_opnet=is_opnet)
    if planned:
        return planned
    if is_opnet:
        return _opnet_agents(keys.mapping("components"))
    return _usable(known, is_opnet=False) or [_DEFAULT_BUILDER]


def _usable(names: list[str], *, is_opnet: bool) -> list[str]:
    usable = [name for name in dict.fromkeys(names) if _is_agent_name(name) and name != REVIEWER]
    if is_opnet:
        return usable
    # The plugin lists its own agents as pending in every project.
    return [name for name in usable if not name.startswith("opnet-")]


def _opnet_agents(flags: dict[str, str]) -> list[str]:
    components = [name for name in _DEVELOPERS if word(flags.get(name, "")) in ("true", "yes")]
    agents = [_DEVELOPERS[component] for component in components]
    if len(components) > 1:
        agents.append(_VALIDATOR)
    agents.append(_AUDITOR)
    if "contract" in components:
        agents += [_ADVERSARIAL_AUDITOR, *_ON_CHAIN]
    if "frontend" in components:
        agents.append(_UI_TESTER)
    return agents


def _named_in_execution_plan(keys: KeyLines, known: set[str]) -> list[str]:
    """Find the agents in whatever a model chose to write: a list, labelled steps, or prose that names nobody."""
    pieces = []
    for line in (*keys.get("execution_plan").split("\n"), *keys.lines_under("execution_plan")):
        pieces += [piece.strip() for piece in re.split(r"->|[,;+→]", line) if piece.strip()]
    is_list = len(pieces) > 1 and all(_is_agent_name(_without_label(piece)) for piece in pieces)
    names = []
    for piece in pieces:
        if _is_one_agent(piece, is_list=is_list):
            names.append(_without_label(piece))
        else:
            names += [name for name in re.findall(r"\w[\w-]*", piece) if name in known]
    return names


def _is_one_agent(piece: str, *, is_list: bool) -> bool:
    """A lone word may be prose, so it names an agent only in a list, with a dash in it, or behind a label."""
    name = _without_label(piece)
    if not _is_agent_name(name) or name.isdecimal():
        return False
    return is_list or "-" in name or bool(re.match(_LABEL, piece))


def _is_agent_name(text: str) -> bool:
    return bool(re.fullmatch(_AGENT_NAME, text))


def _without_label(piece: str) -> str:
    return unquote(re.sub(_LABEL, "", piece).rstrip("]} "))
