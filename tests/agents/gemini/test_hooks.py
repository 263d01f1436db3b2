"""What Gemini CLI's hooks read, and what keeps them from running."""

from loopctl.agents.failure import Failure
from loopctl.agents.registry import hooks_of
from tests.agents.driving import only


@only("gemini")
def test_a_folder_that_gemini_does_not_trust_is_reported(bench):
    rules = {str(bench.box.repo): "DO_NOT_TRUST", str(bench.box.root): "TRUST_FOLDER"}
    bench.change_settings(bench.box.home / ".gemini/trustedFolders.json", **rules)
    assert "doesn't trust" in bench.hook_findings()[0]
    assert bench.turn().failure is Failure.REFUSED


def test_geminis_earlier_replies_never_stand_in_for_a_missing_transcript():
    payload = {"prompt_response": "<promise>DONE</promise>\nNot yet.", "stop_hook_active": True}
    assert hooks_of("gemini").read_payload("stop", payload).reply == ""
