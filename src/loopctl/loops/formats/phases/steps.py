"""What each phase asks of the agent."""

import os

from loopctl.loops.documents import Documents
from loopctl.loops.formats.phases import notes
from loopctl.loops.formats.phases.build_order import DEPLOYER, REVIEWER, BuildPlan
from loopctl.loops.model import Step
from loopctl.loops.places import claude_folder

APPROVAL = "spec-approval"
IDEA = "idea.md"


def challenge(documents: Documents) -> Step:
    return Step(
        name="challenge",
        key="challenge",
        title="Challenge the idea" + (", continuing from challenge.md" if documents.read("challenge.md") else ""),
        promise="CHALLENGE COMPLETE",
        template=_template("challenge"),
        references=_read(documents, IDEA, "challenge.md"),
        documents=("challenge.md",),
        asks_person=True,
    )


def specify(documents: Documents, shown_folder: str) -> Step:
    missing = notes.missing_spec(documents)
    references = _read(documents, IDEA, "challenge.md", *notes.SPEC)
    if missing:
        title = f"Specify: write {', '.join(map(os.path.basename, missing))}"
        return Step(
            "specify", "specify", title, "SPEC COMPLETE", _template("specify"), references=references, documents=missing
        )
    return Step(
        name="specify",
        key=APPROVAL,
        title="Specify: the spec waits for your approval",
        promise="",
        template=_template("specify"),
        references=references,
        gate=f"Approve the spec in {shown_folder}/spec/ (requirements.md, design.md, tasks.md)?",
    )


def explore(documents: Documents) -> Step:
    references = _read(documents, *notes.SPEC)
    title = "Explore the code and rewrite context.md"
    return Step(
        "explore",
        "explore",
        title,
        "EXPLORE COMPLETE",
        _template("explore"),
        references=references,
        documents=("context.md",),
    )


def build(documents: Documents, plan: BuildPlan, cycle: int, home: str) -> Step:
    agent, *later = plan.remaining()
    gate = ""
    if agent == DEPLOYER:
        again = " It was interrupted, and may have deployed already." if plan.was_interrupted(agent) else ""
        gate = f"Let {agent} deploy?{again}"
    return Step(
        name=f"build:{agent}",
        key=f"build:{agent}:{cycle}",
        title=f"Build, step {plan.agents.index(agent) + 1} of {len(plan.agents)}: {agent}",
        promise="BUILD STEP COMPLETE",
        template=_template("build"),
        fields={"role": agent, "plan": ", ".join(plan.agents[:50])},
        references={
            "Your role": _definition(documents, home, agent),
            "Findings of the last review": notes.latest_review_before(documents, cycle),
            **_read(documents, *notes.SPEC, "context.md"),
        },
        gate=gate,
        is_verified=not later,
        publishes=not later,
    )


def review(documents: Documents, plan: BuildPlan, cycle: int, home: str, pull_request: str) -> Step:
    held_back = ", ".join(plan.held_back())
    subject = f"the pull request {pull_request}" if pull_request else "the branch's diff"
    return Step(
        name="review",
        key=f"review:{cycle}",
        title=f"Review {subject} (cycle {cycle})",
        promise="REVIEW COMPLETE",
        template=_template("review"),
        fields={"subject": subject},
        references={
            "Your role": _definition(documents, home, REVIEWER),
            "Findings of the last review": notes.latest_review_before(documents, cycle),
            "Left undone": held_back and f"The audit has not passed, so these did not run: {held_back}.",
            **_read(documents, *notes.SPEC),
        },
        documents=(notes.review_name(cycle),),
    )


def _template(name: str) -> str:
    return os.path.join(os.path.dirname(__file__), "templates", f"{name}.md")


def _read(documents: Documents, *names: str) -> dict[str, str]:
    return {name: documents.read(name) for name in (*names, notes.NOTES)}


def _definition(documents: Documents, home: str, agent: str) -> str:
    """From the session, the project, the user's own agents, or a plugin that the user installed."""
    from glob import escape, glob

    if own := documents.read(f"agents/{agent}.md"):
        return own
    user = claude_folder()
    plugins = sorted(glob(f"{escape(user)}/plugins/cache/*/*/*/agents"), key=os.path.getmtime, reverse=True)
    folders = (os.path.join(home, ".claude", "agents"), os.path.join(user, "agents"), *plugins)
    paths = (os.path.join(folder, f"{agent}.md") for folder in folders)
    # A clone can bring links along, so in the project only real files count.
    found = (
        path for path in paths if os.path.isfile(path) and (path.startswith(user) or os.path.realpath(path) == path)
    )
    folder, name = os.path.split(os.path.realpath(next(found, "")))
    return Documents(folder).read(name) if name.endswith(".md") else ""
