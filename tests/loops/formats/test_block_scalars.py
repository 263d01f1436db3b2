import pytest
import yaml

from loopctl.loops.formats.key_lines import KeyLines

TEXT = "\n  one\n  two\n\n  # three\n  ---\n  status: done\n    further in\n  \n\n  last\n\n"


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("header", ["|", "|-", "|+", ">", ">-", ">+", "|2", "|1-", "|-1", ">2+", ">1", "| # why"])
def test_a_block_reads_as_yaml_reads_it_and_no_write_touches_it(header, newline):
    block = f"task: {header}\n{TEXT}".replace("\n", newline)
    raw = f"{block}# a comment{newline}status: building{newline}"
    keys = KeyLines(raw, newline)
    assert keys.get("task") == yaml.safe_load(raw)["task"].lstrip("\n").rstrip()
    assert (keys.get("status"), keys.mapping("task")) == ("building", {})
    for key in ("status", "task.status", "new"):
        keys.set(key, "x")
    assert keys.raw() == block + "# a comment\nstatus: x\ntask.status: x\nnew: x\n".replace("\n", newline)


def test_a_nested_block_holds_no_children_and_a_new_child_goes_after_it():
    raw = "agents:\n  first: done\n  notes: |\n    second: done\n    # more\n"
    keys = KeyLines(f"{raw}cycle: 1\n", "\n")
    assert keys.mapping("agents") == {"first": "done", "notes": "second: done\n# more"}
    keys.set("agents.second", "pending")
    assert keys.raw() == f"{raw}  second: pending\ncycle: 1\n"


def test_a_text_that_a_script_indented_only_the_first_line_of_is_read_whole():
    rest = "Requirements:\n- fast\n\n## Links\nhttps://example.invalid\n  indented"
    keys = KeyLines(f"task: |\n  Do it.\n{rest}\nstarted_at: now\n", "\n")
    assert keys.get("task") == "Do it.\n" + rest.replace("  indented", "indented")
    assert keys.get("started_at") == "now"


@pytest.mark.parametrize(("value", "written"), [("new", "new"), ("|", '"|"'), ("> 5", "> 5")])
def test_setting_a_blocks_own_key_replaces_the_block(value, written):
    keys = KeyLines("task: |\n  old: text\n  more\ncycle: 1\n", "\n")
    keys.set("task", value)
    assert (keys.raw(), keys.get("task")) == (f"task: {written}\ncycle: 1\n", value)
