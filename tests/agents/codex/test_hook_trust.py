"""Codex runs only the hooks that it trusts."""

from loopctl.agents.codex.hook_trust import list_hooks, state_for_one_launch
from tests.agents.driving import PROMPT, only, stop_hook
from tests.support.hooks import loopctl


@only("codex")
def test_other_codex_hooks_keep_the_trust_that_they_had(bench):
    hook_file = bench.agent.hook_file(str(bench.box.repo))
    bench.change_settings(hook_file, hooks=stop_hook("touch trusted"))
    bench.real.trust_hooks()
    bench.change_settings(hook_file, hooks={"Stop": stop_hook("touch trusted")["Stop"] + stop_hook("false")["Stop"]})
    argv = bench.agent.interactive(bench.launch, PROMPT, bench.hook_commands).argv
    options = [f"--config={word}" for word in argv if word.startswith("hooks.")]
    trust = {hook["command"]: hook["trustStatus"] for hook in list_hooks("codex", str(bench.worktree), options)}
    ours = {bench.hook_commands[event]: "trusted" for event in bench.agent.hook_events}
    assert trust == {**ours, "touch trusted": "trusted", "false": "untrusted"}


@only("codex")
def test_untrusted_codex_hooks_are_reported(bench):
    bench.install_hooks()
    assert bench.hook_findings() == ["Codex skips loopctl's hooks, because they are untrusted"]
    assert bench.turn().failure is None
    assert bench.hooks_seen("stop") == []


@only("codex")
def test_doctor_reports_untrusted_hooks_until_they_are_approved(bench):
    loopctl(bench.box, "install-hooks")
    assert "untrusted" in bench.box.loopctl("doctor", expect=1).stdout
    bench.real.trust_hooks()
    loopctl(bench.box, "install-hooks")
    loopctl(bench.box, "doctor")


def test_one_launch_trusts_the_hooks_in_its_flags_and_disables_installed_copies():
    installed = {"key": "installed", "source": "user"}
    given = {"key": "given", "source": "sessionFlags", "currentHash": "abc"}
    assert state_for_one_launch([installed, given]) == {
        "given": {"trusted_hash": "abc"},
        "installed": {"enabled": False},
    }
    assert state_for_one_launch([installed]) is None
