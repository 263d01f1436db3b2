"""Tell an agent's conversations from its helper modes, and from other programs, by their command lines."""

import os

_JAVASCRIPT_RUNTIMES = ("node", "nodejs", "bun")
_HELP_FLAGS = ("--help", "-h", "--version", "-v", "-V")


class ProcessPattern:
    def __init__(self, program: str, *, install_paths: tuple[str, ...] = (), helper_modes: str = "") -> None:
        """`install_paths` are parts of the path where the program lies when its file has another name.

        `helper_modes` lists, with spaces between, the subcommands and flags that hold no conversation.
        """
        self._file_names = (program, f"{program}.js", f"{program}.exe")
        self._install_paths = install_paths
        self._helper_modes = (*_HELP_FLAGS, *helper_modes.split())

    def is_conversation(self, argv: list[str]) -> bool:
        arguments = self._arguments_in(argv)
        return arguments is not None and not self._is_helper_mode(arguments)

    def conversation_above(self) -> int:
        """Return the pid of the agent that started this process, or 0 if that is a server for many conversations."""
        pid = os.getppid()
        while pid > 1:
            parent, argv = parent_and_command_line(pid)
            if self._arguments_in(argv) is not None:
                return pid if self.is_conversation(argv) else 0
            pid = parent
        return 0

    def _arguments_in(self, argv: list[str]) -> list[str] | None:
        """Return what follows the agent's program, or None if this is another program."""
        words = _without_runtime(argv)
        if not words:
            return None
        program, *arguments = words
        if os.path.basename(program) in self._file_names or any(path in program for path in self._install_paths):
            return arguments
        return None

    def _is_helper_mode(self, arguments: list[str]) -> bool:
        may_be_flag_value = False
        past_subcommand = False
        for word in arguments:
            if word == "--":
                break
            is_flag = word.startswith("-")
            is_subcommand = not (is_flag or may_be_flag_value or past_subcommand)
            if (is_flag or is_subcommand) and word in self._helper_modes:
                return True
            if is_subcommand:
                past_subcommand = True
            may_be_flag_value = is_flag and "=" not in word
        return False


def has_proc_folder() -> bool:
    """Tell whether processes can be read from /proc, which saves importing psutil."""
    return os.path.exists("/proc/self/stat")


def parent_and_command_line(pid: int) -> tuple[int, list[str]]:
    """Return 0 and no words for a process that has ended or can't be read."""
    if has_proc_folder():
        return _read_from_proc(pid)
    return _read_with_psutil(pid)


def _read_from_proc(pid: int) -> tuple[int, list[str]]:
    try:
        with open(f"/proc/{pid}/stat", "rb") as stat, open(f"/proc/{pid}/cmdline", "rb") as command_line:
            after_name = stat.read().rpartition(b")")[2]
            *argv, _after_last_nul = os.fsdecode(command_line.read()).split("\0")
    except OSError:
        return 0, []
    _state, parent, *_ = after_name.split()
    return int(parent), argv


def _read_with_psutil(pid: int) -> tuple[int, list[str]]:
    import psutil

    from loopctl.system.process_details import read_detail

    # They are read apart, so that a process whose command line is hidden doesn't hide its parent too.
    no_words: list[str] = []
    return read_detail(pid, psutil.Process.ppid, 0), read_detail(pid, psutil.Process.cmdline, no_words)


def _without_runtime(argv: list[str]) -> list[str]:
    """Drop a leading `node` and its flags."""
    if not argv or os.path.basename(argv[0]) not in _JAVASCRIPT_RUNTIMES:
        return argv
    words = argv[1:]
    while words and words[0].startswith("-"):
        del words[0]
    return words
