import pytest

from loopctl.system.shell_line import simple_commands


@pytest.mark.parametrize(
    ("line", "commands"),
    [
        ("a 1 && b  2 || c | d; e &", ["a 1", "b  2", "c", "d", "e"]),
        ("""a 'x; y' "p && \\"q" r\\;s""", ["""a 'x; y' "p && \\"q" r\\;s"""]),
        ("(cd web && A=1 b > log 2>&1)", ["cd web", "A=1 b"]),
        ("a $(b; c) x#y # d; e\nf", ["a $(b; c) x#y", "f"]),
        ("if a; then b done; fi", ["a", "b done"]),
        ("cat <<EOF\nrm x\nEOF", []),
        ("case x in rm) a;; esac", []),
        ("a 'unclosed", []),
        ("a $(b $(c) rm x)", []),
        ("a $((1 + 2)) rm x", []),
        ("a ${b:-c; rm x}", []),
    ],
)
def test_simple_commands(line, commands):
    assert simple_commands(line) == commands
