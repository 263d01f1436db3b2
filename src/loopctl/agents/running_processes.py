"""Tell an agent's conversations from its helper modes, and from other programs, by their command lines."""

import os

_RUNTIMES = ("node", "nodejs", "bun")
_HELP = ("--help", "-h", "--version", "-v", "-V")

# Where the program lies when its file doesn't have the agent's name.
_INSTALL_PATHS = {
    "claude": ("/claude/versions/", "/@anthropic-ai/claude-code/cli.js"),
    "codex": ("/codex-x86_64-", "/codex-aarch64-"),
    "gemini": ("/@google/gemini-cli/dist/index.js",),
}

_HELPER_MODES = {
    "claude": """accept-program agents attach auth auto-mode config daemon doctor gateway import install kill logs mcp
        plugin plugins purge respawn rm setup-token stop update upgrade
        --chrome-native-host --claude-in-chrome-mcp --ripgrep""",
    "codex": """agents app-server apply archive completion debug delete doctor exec-server features help login logout
        mcp mcp-server migrate-nfs-db migrate-rollouts plugin queue remote-control sandbox unarchive update""",
    "gemini": """extension extensions gemma hook hooks mcp models skill skills
        --delete-session --list-extensions --list-models --list-sessions -l""",
}


def is_conversation(agent_name: str, argv: list[str]) -> bool:
    arguments = _arguments_of(agent_name, argv)
    if arguments is None:
        return False
    helpers = (*_HELP, *_HELPER_MODES[agent_name].split())
    may_be_value = past_subcommand = False
    for word in arguments:
        if word == "--":
            break
        is_flag = word.startswith("-")
        if word in helpers and (is_flag or not (may_be_value or past_subcommand)):
            return False
        past_subcommand |= not (is_flag or may_be_value)
        may_be_value = is_flag and "=" not in word
    return True


def conversations_at_work() -> list[tuple[int, str]]:
    """The pid and the agent of each conversation on this machine."""
    if os.path.exists("/proc/self/stat"):
        pids = [int(name) for name in os.listdir("/proc") if name.isdecimal()]
    else:
        import psutil

        pids = psutil.pids()
    command_lines = ((pid, _parent_and_command_line(pid)[1]) for pid in pids)
    return [(pid, name) for pid, argv in command_lines if argv for name in _HELPER_MODES if is_conversation(name, argv)]


def conversation_above(agent_name: str) -> int:
    """The pid of the agent that started this process, or 0 when that is a server shared by many conversations."""
    pid = os.getppid()
    while pid > 1:
        parent, argv = _parent_and_command_line(pid)
        if _arguments_of(agent_name, argv) is not None:
            return pid if is_conversation(agent_name, argv) else 0
        pid = parent
    return 0


def _arguments_of(agent_name: str, argv: list[str]) -> list[str] | None:
    """None for another program."""
    start = 0
    if argv and os.path.basename(argv[0]) in _RUNTIMES:
        start = next((index for index in range(1, len(argv)) if not argv[index].startswith("-")), len(argv))
    if start == len(argv) or agent_name not in _INSTALL_PATHS:
        return None
    program = argv[start]
    is_named = os.path.basename(program) in (agent_name, f"{agent_name}.js", f"{agent_name}.exe")
    return argv[start + 1 :] if is_named or any(path in program for path in _INSTALL_PATHS[agent_name]) else None


def _parent_and_command_line(pid: int) -> tuple[int, list[str]]:
    if not os.path.exists("/proc/self/stat"):
        import psutil

        try:
            return psutil.Process(pid).ppid(), psutil.Process(pid).cmdline()
        except psutil.Error:
            return 0, []
    try:
        with open(f"/proc/{pid}/stat", "rb") as stat, open(f"/proc/{pid}/cmdline", "rb") as command_line:
            return int(stat.read().rpartition(b")")[2].split()[1]), os.fsdecode(command_line.read()).split("\0")[:-1]
    except OSError:
        return 0, []
