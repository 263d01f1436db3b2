import pytest

from tests.support.github_server import HOST, GitHubServer
from tests.support.loops import COMMIT, ScriptedAgent, add_session, status_of, worktree_of
from tests.support.sandbox import write_files
from tests.support.tools import conda_tool

URL = f"http://{HOST}/shop/app/pull/1"


def add_remote(box, name="origin", url=f"http://{HOST}/shop/app.git"):
    """The remote has the URL of a server, and what is pushed to it goes to a folder."""
    bare = box.root / f"{name}.git"
    box.git("init", "-q", "--bare", bare)
    box.git("remote", "add", name, url or bare)
    if url:
        box.git("config", f"url.{bare}.pushInsteadOf", url)
    box.git("push", "-q", name, "main")
    return bare


def refs_of(box, bare):
    return dict(
        line.split() for line in box.git("for-each-ref", "--format=%(refname) %(objectname)", cwd=bare).split("\n")
    )


def finish(box, *flags, script=COMMIT, plan="- [ ] Add the cart\n- [ ] Ask @octocat to fix #7\n"):
    write_files(box.root, {"plan.md": plan})
    return box.loopctl("start", box.root / "plan.md", "--name", "x", ScriptedAgent(box, {"*": script}).flag, *flags)


@pytest.fixture
def github(box):
    box.install(conda_tool("gh"))
    with GitHubServer() as server:
        box.env |= server.env
        yield server
        server.shutdown()
    assert server.unexpected == []


def test_pr_pushes_only_the_branch_opens_once_and_keeps_what_people_wrote(box, github):
    bare = add_remote(box)
    box.commit({"local.txt": "not pushed"})
    finish(box)
    write_files(worktree_of(box, "x"), {"draft.txt": "draft"})
    box.git("tag", "-am", "v1", "v1", "loop/x")
    for setting in ("push.followTags true", "remote.origin.mirror true", "remote.origin.push +refs/*:refs/*"):
        box.git("config", *setting.split())
    before = refs_of(box, bare)

    planned = box.json("pr", "--dry-run")
    assert (planned["action"], planned["applied"], planned["uncommitted"]) == ("open", False, ["draft.txt"])
    assert (refs_of(box, bare), github.mutations) == (before, [])

    result = box.loopctl("pr")
    assert f"Opened the pull request {URL}" in result.stdout
    assert "not in the pull request: draft.txt" in result.stderr
    assert "1 commit of main that origin/main lacks" in result.stderr
    assert refs_of(box, bare) == before | {"refs/heads/loop/x": box.git("rev-parse", "loop/x")}
    [opened] = github.pull_requests
    assert (opened["headRefName"], opened["baseRefName"]) == ("loop/x", "main")
    assert (opened["title"], opened["body"]) == (planned["title"], planned["body"])
    assert "- [x] Add the cart" in opened["body"]
    assert status_of(box)["next"] == f"gh pr view {URL}"

    box.commit({"draft.txt": "draft"}, cwd=worktree_of(box, "x"))
    assert status_of(box)["next"] == "loopctl pr x"
    opened |= {"title": "A better title", "body": "Please look at the cart first."}
    assert box.json("pr", "x")["pr_url"] == URL
    assert (len(github.pull_requests), opened["title"]) == (1, "A better title")
    assert opened["body"] == f"Please look at the cart first.\n\n{planned['body']}"
    assert refs_of(box, bare)["refs/heads/loop/x"] == box.git("rev-parse", "loop/x")

    opened["body"] = edited = opened["body"].replace("Add the cart", "Add the cart (reviewed)")
    assert "stays as it is" in box.loopctl("pr").stderr
    assert opened["body"] == edited


def test_a_fork_proposes_to_the_bases_remote_and_passes_over_a_strangers_pull_request(box, github):
    upstream, fork = add_remote(box), add_remote(box, "fork", f"git@{HOST}:me/app.git")
    box.git("config", "remote.pushDefault", "fork")
    box.git("branch", "develop")
    strangers = github.add("loop/x", owner="stranger", body="Theirs")
    finish(box, "--base", "develop")
    assert box.json("pr")["action"] == "open"
    [created] = github.mutations
    assert (created["headRefName"], created["baseRefName"], strangers["body"]) == ("me:loop/x", "develop", "Theirs")
    assert "refs/heads/loop/x" in refs_of(box, fork).keys() - refs_of(box, upstream).keys()


def test_a_merged_pull_request_is_not_opened_again_and_a_refusal_is_passed_on(box, github):
    bare = add_remote(box)
    finish(box)
    merged = github.add("loop/x", state="MERGED", headRefOid=box.git("rev-parse", "loop/x"))
    assert "merged already" in box.loopctl("pr").stdout
    assert list(refs_of(box, bare)) == ["refs/heads/main"]

    merged["state"] = "CLOSED"
    github.refusal = "Base ref must be a branch"
    error = box.loopctl("pr", expect=1).stderr
    assert "is pushed to origin" in error
    assert github.refusal in error
    github.refusal = ""
    assert box.json("pr")["pr_url"].endswith("/pull/2")


@pytest.mark.parametrize(
    ("url", "obstacle", "words"),
    [
        ("", "not_github", "not on GitHub"),
        ("https://user:secret@forge.localhost/shop/app.git", "not_logged_in", "not logged in to forge.localhost"),
        (f"http://{HOST}/shop/app.git", "not_logged_in", "gh auth login"),
        (f"http://{HOST}/shop/app.git", "no_gh", "gh is not installed"),
    ],
)
def test_without_a_way_to_github_it_pushes_and_says_what_is_left(box, github, url, obstacle, words):
    bare = add_remote(box, url=url)
    finish(box, plan="- [ ] One\n")
    if words == "gh auth login":
        del box.env["GH_TOKEN"]
    if obstacle == "no_gh":
        (box.bin / "gh").unlink()
    result = box.loopctl("pr", "--json")
    assert f'"obstacle": "{obstacle}"' in result.stdout
    assert words in result.stderr
    assert "secret" not in result.stdout + result.stderr
    assert "refs/heads/loop/x" in refs_of(box, bare)
    assert github.mutations == []


def test_others_commits_are_never_pushed_over(box):
    bare = add_remote(box, url="")
    finish(box, plan="- [ ] One\n")
    theirs = box.git("commit-tree", "-p", "main", "-m", "theirs", "main^{tree}")
    box.git("push", "-q", "origin", f"{theirs}:refs/heads/loop/x")
    assert "has commits that the loop's branch lacks" in box.loopctl("pr", expect=1).stderr
    assert refs_of(box, bare)["refs/heads/loop/x"] == theirs


def test_what_cannot_be_proposed_is_refused(box):
    finish(box, script="echo work > work.txt; promise", plan="- [ ] One\n")
    box.loopctl("start", "Later", "--name", "unfinished", "--no-launch")
    assert "no remote" in box.loopctl("pr", expect=1).stderr
    bare = add_remote(box, url="")
    assert "Its work is uncommitted" in box.loopctl("pr", expect=1).stderr
    add_session(box, "plain")
    assert "no branch of its own" in box.loopctl("pr", "plain", expect=1).stderr
    assert list(refs_of(box, bare)) == ["refs/heads/main"]


def test_a_pr_run_that_ends_with_no_pull_request_says_so(box):
    assert "no pull request. To push the branch and open one: loopctl pr x" in finish(box, "--pr").stderr
    assert status_of(box)["next"] == "loopctl pr x"


@pytest.mark.parametrize(("ticks", "words"), [(True, f"not in {URL} yet"), (False, f"Its pull request is {URL}")])
def test_a_pr_run_says_if_the_last_tick_came_after_the_agents_push(box, ticks, words):
    add_remote(box, url="")
    box.commit({"plan.md": "- [ ] One\n"})
    script = f"git commit -qm work --allow-empty; git push -q origin HEAD; hand pr_url {URL}; promise"
    agent = ScriptedAgent(box, {"*": script})
    assert words in box.loopctl("start", "plan.md" if ticks else "Do", "--name", "x", "--pr", agent.flag).stderr
    assert status_of(box)["next"] == ("loopctl pr x" if ticks else f"gh pr view {URL}")
    box.loopctl("pr")
    assert status_of(box)["next"] == f"gh pr view {URL}"
