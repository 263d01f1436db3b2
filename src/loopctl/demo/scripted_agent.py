"""The demo's scripted agent. It does each task, but the first time it stalls halfway through the second."""

import os
import subprocess
import sys
import time

STAGED, UNTRACKED = "routes.py", "notes.txt"
STALL = "LOOPCTL_DEMO_STALL"


def main() -> None:
    sys.stdin.read()
    step = os.environ["LOOPCTL_STEP"]
    if step == "task:1":
        _write("model.py", "class User:\n    name: str\n")
        _commit("Add the user model")
    elif step == "task:2" and os.environ.get(STALL):
        _write(STAGED, f"def login():\n    return 'draft {os.urandom(4).hex()}'\n")
        _git("add", STAGED)
        _write(UNTRACKED, "Still to do: logout\n")
        time.sleep(120)
        sys.exit("Nobody came to kill me")
    elif step == "task:2":
        if not (os.path.exists(STAGED) and os.path.exists(UNTRACKED)):
            print("<blocked>my half-written work is gone</blocked>")
            return
        print(f"Found my half-written {STAGED} and {UNTRACKED}")
        _write(STAGED, "\n\ndef logout():\n    return 'bye'\n")
        _commit("Add the login routes")
    else:
        _write("test_routes.py", "from routes import logout\n\nassert logout() == 'bye'\n")
        _commit("Test the routes")
    print(f"<promise>{os.environ['LOOPCTL_PROMISE']}</promise>")


def _write(name: str, text: str) -> None:
    with open(name, "a") as file:
        file.write(text)
    print(f"Wrote {name}", flush=True)


def _commit(message: str) -> None:
    _git("add", "--all")
    _git("commit", "--quiet", "--message", message)


def _git(*arguments: str) -> None:
    subprocess.run(["git", *arguments], check=True)


if __name__ == "__main__":
    main()
