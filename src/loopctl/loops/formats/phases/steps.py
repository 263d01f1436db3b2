"""What each phase asks of the agent."""

import os

from loopctl.loops import reviews
from loopctl.loops.document_folder import Documents
from loopctl.loops.formats.phases.build_agents import DEPLOYER, ONLY_REPORTING, REVIEWER, BuildOrder
from loopctl.loops.formats.phases.session_documents import (
    CHALLENGE,
    CONTEXT,
    IDEA,
    NOTES,
    SPEC,
    latest_review_before,
    missing_spec,
    review_name,
)
from loopctl.loops.model import Gate, Step

SPEC_APPROVAL = "spec-approval"
"""The key of the step that only waits for the person's yes."""

_AGENTS_NAMED = 50


def challenge(documents: Documents) -> Step:
    title = "Challenge the idea"
    if documents.read(CHALLENGE):
        title += f", continuing from {CHALLENGE}"
    return Step(
        name="challenge",
        key="challenge",
        title=title,
        promise="CHALLENGE COMPLETE",
        template=_template("challenge"),
        references=_read_with_notes(documents, IDEA, CHALLENGE),
        documents=(CHALLENGE,),
        asks_person=True,
    )


def specify(documents: Documents, shown_folder: str) -> Step:
    """Ask for what is missing of the spec, or for the person's approval once it is whole."""
    missing = missing_spec(documents)
    references = _read_with_notes(documents, IDEA, CHALLENGE, *SPEC)
    if missing:
        return Step(
            name="specify",
            key="specify",
            title=f"Specify: write {', '.join(map(os.path.basename, missing))}",
            promise="SPEC COMPLETE",
            template=_template("specify"),
            references=references,
            documents=missing,
            gate_after=Gate.SPEC,
        )
    return Step(
        name="specify",
        key=SPEC_APPROVAL,
        title="Specify: the spec waits for your approval",
        promise="",
        template=_template("specify"),
        references=references,
        gate=f"Approve the spec in {shown_folder}/spec/ (requirements.md, design.md, tasks.md)?",
        gate_name=Gate.SPEC,
    )


def explore(documents: Documents) -> Step:
    return Step(
        name="explore",
        key="explore",
        title=f"Explore the code and rewrite {CONTEXT}",
        promise="EXPLORE COMPLETE",
        template=_template("explore"),
        references=_read_with_notes(documents, *SPEC),
        documents=(CONTEXT,),
    )


def build(documents: Documents, order: BuildOrder, cycle: int, home: str) -> Step:
    agent, *later_agents = order.remaining()
    return Step(
        name=f"build:{agent}",
        key=f"build:{agent}:{cycle}",
        title=f"Build, step {order.step_number(agent)} of {len(order.agents)}: {agent}",
        promise="BUILD STEP COMPLETE",
        template=_template("build"),
        fields={"role": agent, "plan": ", ".join(order.agents[:_AGENTS_NAMED])},
        references={
            **_role_and_findings(agent, documents, cycle, home),
            **_read_with_notes(documents, *SPEC, CONTEXT),
        },
        gate=_deployment_gate(agent, order),
        gate_name=Gate.DEPLOYMENT if agent == DEPLOYER else "",
        is_verified=not later_agents,
        publishes=not later_agents,
        only_reports=agent in ONLY_REPORTING,
    )


def accept_deployment(documents: Documents) -> Step:
    """Ask before going on from a deployment that the state shows as past. A yes does not deploy a second time."""
    return Step(
        name=f"build:{DEPLOYER}",
        key="deployment-approval",
        title="Build: the deployment waits for your approval",
        promise="",
        template=_template("build"),
        references=_read_with_notes(documents, *SPEC),
        gate=f"The state has moved past {DEPLOYER} without your approval. Go on from there, and not run it?",
        gate_name=Gate.DEPLOYMENT,
    )


def review(documents: Documents, order: BuildOrder, cycle: int, home: str, pull_request: str) -> Step:
    subject = f"the pull request {pull_request}" if pull_request else "the branch's diff"
    return Step(
        name="review",
        key=f"review:{cycle}",
        title=f"Review {subject} (cycle {cycle})",
        promise=reviews.PROMISE,
        template=reviews.TEMPLATE,
        fields={"subject": subject, "standard": "the spec"},
        references={
            **_role_and_findings(REVIEWER, documents, cycle, home),
            "Left undone": _left_undone(order),
            **_read_with_notes(documents, *SPEC),
        },
        documents=(review_name(cycle),),
    )


def _deployment_gate(agent: str, order: BuildOrder) -> str:
    if agent != DEPLOYER:
        return ""
    if order.was_interrupted(agent):
        return f"Let {agent} deploy? It was interrupted, and may have deployed already."
    return f"Let {agent} deploy?"


def _left_undone(order: BuildOrder) -> str:
    held_back = order.held_back()
    if not held_back:
        return ""
    return f"The audit has not passed, so these did not run: {', '.join(held_back)}."


def _role_and_findings(agent: str, documents: Documents, cycle: int, home: str) -> dict[str, str]:
    # Most hooks only read the loop, and are spared the import of glob.
    from loopctl.loops.formats.phases.agent_definitions import read_definition

    return {
        "Your role": read_definition(agent, documents, home),
        reviews.LAST_FINDINGS: latest_review_before(documents, cycle),
    }


def _read_with_notes(documents: Documents, *names: str) -> dict[str, str]:
    return {name: documents.read(name) for name in (*names, NOTES)}


def _template(name: str) -> str:
    return os.path.join(os.path.dirname(__file__), "templates", f"{name}.md")
