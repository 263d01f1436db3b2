"""`loopctl demo`."""

from loopctl.cli import output
from loopctl.cli.common import JsonFlag
from loopctl.demo.story import run_demo

EXAMPLES = ("loopctl demo",)


def command(as_json: JsonFlag = False) -> None:
    """Watch a loop get killed, lose its worktree, and finish anyway. Needs no key or network."""
    show = output.note if as_json else output.say
    run_demo(lambda heading: show("", heading), show)
    show("", "Demo passed: the commits and the uncommitted work came back, and the loop finished.")
    if as_json:
        output.emit_json({})
