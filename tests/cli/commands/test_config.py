from tests.support.sandbox import write_files


def test_config_keeps_comments_and_line_ends_and_the_clone_wins(box):
    path = box.home / ".config/loopctl/config.toml"
    write_files(path.parent, {path.name: b'\xef\xbb\xbf# Mine\r\nagent = "codex"  # best\r\nidle_turns = "9"\r\n'})
    box.loopctl("config", "--global", "agent", "gemini")
    assert path.read_bytes() == b'\xef\xbb\xbf# Mine\r\nagent = "gemini"  # best\r\nidle_turns = "9"\r\n'
    box.loopctl("config", "agent", "claude")
    box.loopctl("config", "claude_args", '["--model", "a b"]')
    settings = box.json("config")["settings"]
    assert (settings["agent"], settings["idle_turns"], settings["claude_args"]) == ("claude", 9, ["--model", "a b"])
    box.loopctl("config", "--unset", "agent")
    assert box.loopctl("config", "agent").stdout == "gemini\n"
    box.loopctl("config", "idle_turns", "many", expect=2)
    path.write_text("\nidle_turn = 1\n")
    assert "config.toml:2: `idle_turn` is not a setting" in box.loopctl("status", expect=1).stderr
