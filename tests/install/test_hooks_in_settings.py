import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from loopctl.agents.registry import agent_named
from loopctl.errors import BadFileError
from loopctl.install.hook_commands import agent_commands
from loopctl.install.hooks_in_settings import Settings
from loopctl.system.text_files import TextFile

ENTRIES = agent_named("claude").hook_entries(agent_commands("claude"))
FOREIGN = {"hooks": [{"type": "command", "command": "say // done /* é */"}]}


def read(data, comments=False):
    return Settings(TextFile("settings.json", data), allow_comments=comments)


def installed(data, comments=False):
    file = read(data, comments)
    file.install(ENTRIES)
    return file.encode()


def uninstalled(data, original=b"{}", comments=False):
    file = read(data, comments)
    file.uninstall(read(original, comments).empty_containers())
    return file.encode()


def tokens(value):
    if isinstance(value, dict | list):
        is_object = isinstance(value, dict)
        yield "{" if is_object else "["
        for position, item in enumerate(value):
            yield from [","] * bool(position) + [json.dumps(item), ":"] * is_object
            yield from tokens(value[item] if is_object else item)
        yield "}" if is_object else "]"
    else:
        yield json.dumps(value, ensure_ascii=False)


groups = st.lists(st.just(FOREIGN), max_size=2)
documents = st.fixed_dictionaries(
    {},
    optional={
        "env": st.sampled_from([{}, {"A": '}\\"'}, 1.5, None]),
        "hooks": st.fixed_dictionaries({}, optional={"Stop": groups, "Other": groups, "SessionEnd": groups}),
        "last": st.just([]),
    },
)
SPACES = ["", "", " ", "\n", "\n\t", "  \n   ", "\n\n"]
COMMENTS = [' // a, "b" ] \n', "/* , } */", "\n  /* a\n // b */ "]


@settings(max_examples=200)
@given(documents, st.randoms(use_true_random=False), st.booleans(), st.sampled_from(["\n", "\r\n"]))
def test_any_layout_comes_back_byte_for_byte(document, random, comments, newline):
    gaps = SPACES + COMMENTS * comments
    text = "".join(random.choice(gaps) + token for token in [*tokens(document), ""]).replace("\n", newline)
    original = text.encode(random.choice(["utf-8", "utf-8-sig", "utf-16"]))

    once = installed(original, comments)

    assert read(once, comments).our_hooks() == ENTRIES
    assert installed(once, comments) == once
    assert uninstalled(once, original, comments) == original


def test_added_lines_follow_the_files_indentation_and_line_ends():
    document = {"model": "opus", "hooks": {"Stop": [FOREIGN]}}
    merged = {"model": "opus", "hooks": {"Stop": []} | ENTRIES | {"Stop": [FOREIGN, *ENTRIES["Stop"]]}}

    def saved(value):
        return json.dumps(value, indent="\t").replace("\n", "\r\n").encode("utf-16")

    assert installed(saved(document)) == saved(merged)


def test_uninstalling_keeps_what_the_user_added_since():
    edited = json.loads(installed(b"{}"))
    edited["hooks"]["Stop"].append(FOREIGN)
    edited["hooks"]["SessionEnd"][0]["hooks"].insert(0, FOREIGN["hooks"][0])
    edited["model"] = "opus"

    left = uninstalled(json.dumps(edited, indent=4).encode())

    assert left.decode() == json.dumps(
        {"hooks": {"Stop": [FOREIGN], "SessionEnd": [FOREIGN]}, "model": "opus"}, indent=4
    )


def test_an_altered_hook_of_ours_is_replaced_and_not_doubled():
    altered = installed(b"{}").replace(b"3600", b"5")
    assert json.loads(installed(altered)) == {"hooks": ENTRIES}


def test_of_duplicate_keys_the_one_that_agents_read_is_changed():
    assert json.loads(installed(b'{"hooks": {}, "hooks": {}}')) == {"hooks": ENTRIES}


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ('{\n "a": 1,\n "b": }', 3, "not valid JSON"),
        ('{\n // why\n "a": 1}', 2, "not valid JSON"),
        ("[]", 1, "must be a JSON object"),
        ('{\n"hooks": null}', 2, "`hooks` must be a JSON object"),
        ('{"hooks": {\n\n"Stop": {}}}', 3, "`hooks.Stop` must be a JSON array"),
        pytest.param("[" * 100_000, None, "nested too deeply", id="deep"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(text, line, cause):
    with pytest.raises(BadFileError, match=cause) as refusal:
        installed(text.encode())
    assert refusal.value.line == line
