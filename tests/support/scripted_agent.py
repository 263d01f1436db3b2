"""An agent for `--agent-cmd`: logs each turn, then runs the shell snippet that its script gives for the step."""

import json
import os
import sys

folder = sys.argv[1]
step, loop = os.environ["LOOPCTL_STEP"], os.environ["LOOPCTL_LOOP"]
turn = {"step": step, "loop": loop, "prompt": sys.stdin.read(), "cwd": os.getcwd(), "pid": os.getpid()}
with open(f"{folder}/turns.jsonl", "a+") as log:
    log.seek(0)
    earlier = sum((seen["step"], seen["loop"]) == (step, loop) for seen in map(json.loads, log))
    log.write(json.dumps(turn) + "\n")
with open(f"{folder}/script.json") as file:
    script = json.load(file)
snippets = script.get(f"{loop}/{step}") or script.get(step) or script.get(step.partition(":")[0]) or script["*"]
helpers = """
promise() { printf '<promise>%s</promise>\\n' "$LOOPCTL_PROMISE"; }
hand() { printf '%s\\n' "$2" > "$LOOPCTL_OUTBOX/$1"; }
hang() { touch "$FLAGS/$1"; sleep 100; }
await() { n=0; until [ -e "$FLAGS/$1" ] || [ $((n += 1)) -gt 2000 ]; do sleep 0.05; done; }
"""
snippet = snippets[min(earlier, len(snippets) - 1)]
os.execvpe("sh", ["sh", "-c", helpers + snippet], {**os.environ, "FLAGS": folder})
