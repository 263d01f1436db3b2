import pytest

from loopctl.loops.document_folder import Documents
from loopctl.loops.formats.key_lines import KeyLines
from loopctl.loops.formats.phases.build_agents import BuildOrder
from loopctl.loops.model import ResumeChoice
from tests.support.loops import add_phases, only_entry, session_folder
from tests.support.sandbox import write_files

CONTRACT_CHECKS = ["opnet-auditor", "opnet-adversarial-auditor"]


def remaining(loop):
    return BuildOrder(KeyLines(loop.encode().decode(), "\n"), loop.documents).remaining()


@pytest.mark.parametrize(
    ("sample", "values", "agents", "warnings"),
    [
        ("building.yaml", {}, ["ui-dev", "docs-dev"], 0),
        ("building.yaml", {"tokens_used": "~45,000", "current_step": "2b"}, ["ui-dev", "docs-dev"], 2),
        ("building.yaml", {"status": "waiting_user_input"}, ["ui-dev", "docs-dev"], 0),
        (
            "building.yaml",
            {"execution_plan": "[docs-dev, opnet-auditor, 'api']", "current_step": 0},
            ["docs-dev", "api"],
            0,
        ),
        ("building.yaml", {"execution_plan": "First the docs, and then the rest"}, ["ui-dev", "docs-dev"], 0),
        ("fresh.yaml", {"current_phase": "build"}, ["loop-builder"], 0),
        (
            "opnet-mid-build.yaml",
            {},
            ["opnet-frontend-dev", "cross-layer-validator", *CONTRACT_CHECKS, "opnet-ui-tester"],
            0,
        ),
        ("opnet-sub-phase.yaml", {}, ["opnet-e2e-tester", "opnet-adversarial-tester"], 0),
        ("dotted-keys.yaml", {}, CONTRACT_CHECKS, 1),
        ("plan-in-words.yaml", {}, ["opnet-contract-dev", "opnet-auditor"], 0),
        ("plan-list.yaml", {}, ["a", "b"], 0),
        ("plan-list.yaml", {"current_step": 2}, ["b"], 0),
        ("scalar-over-map.yaml", {}, ["opnet-contract-dev", *CONTRACT_CHECKS], 1),
        ("flow-over-map.yaml", {}, CONTRACT_CHECKS, 1),
        ("legacy-key-after-fence.local.md", {}, ["loop-builder"], 0),
    ],
)
def test_who_is_still_to_build_before_and_after_a_write(box, sample, values, agents, warnings):
    add_phases(box, sample, worktree=False, **values)
    loop = only_entry(box).loop
    assert (remaining(loop), len(loop.warnings)) == (agents, warnings)
    loop.resume(ResumeChoice())
    loop.begin_step()
    loop.save()
    loop = only_entry(box).loop
    assert (remaining(loop), loop.status) == (agents, "building")
    assert loop.step().name == f"build:{agents[0]}"


def test_agents_come_from_the_session_folder_too(box):
    add_phases(box, "fresh.yaml", worktree=False, current_phase="build")
    write_files(session_folder(box), {"agents/web.md": "", "agents/api.md": ""})
    assert remaining(only_entry(box).loop) == ["api", "web"]


def contract_order(tmp_path, lines):
    text = f"project_type: opnet\ncomponents: {{contract: true}}\n{lines}\n"
    return BuildOrder(KeyLines(text, "\n"), Documents(str(tmp_path)))


@pytest.mark.parametrize(
    ("lines", "is_held_back"),
    [
        ("", True),
        ("audit_verdict: PASS", False),
        ("audit_verdict: FAIL", True),
        ("status: deploying", False),
        ("status: deploying\naudit_verdict: FAIL", True),
        ("agent_status.opnet-deployer: in_progress", False),
        ("agent_status.opnet-deployer: done", False),
    ],
)
def test_deploying_waits_for_a_passed_audit(tmp_path, lines, is_held_back):
    assert ("opnet-deployer" in contract_order(tmp_path, lines).held_back()) == is_held_back


@pytest.mark.parametrize(
    ("lines", "agent", "may"),
    [
        ("", "opnet-contract-dev", False),
        ("", "opnet-adversarial-auditor", True),
        ("audit_verdict: FAIL", "opnet-adversarial-auditor", False),
        ("audit_verdict: FAIL", "opnet-auditor", True),
        ("execution_plan: [api, web]", "api", True),
    ],
)
def test_who_may_give_the_audit_verdict(tmp_path, lines, agent, may):
    assert contract_order(tmp_path, lines).may_give_verdict(agent) == may
