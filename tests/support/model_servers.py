"""Scripted loopback stand-ins for the Anthropic, OpenAI and Gemini APIs. One script drives any of them."""

import json
import shlex
import threading
import time
import uuid
from dataclasses import dataclass, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

INPUT_TOKENS = 100
OUTPUT_TOKENS = 20
TOKENS_PER_REPLY = INPUT_TOKENS + OUTPUT_TOKENS


@dataclass(frozen=True)
class Reply:
    kind: str
    text: str = ""
    path: str = ""
    delay: float = 0
    resets_at: float | None = None
    arguments: dict | None = None
    response: tuple = ()
    headers: dict | None = None


def say(text, *, delay=0):
    return Reply("say", text, delay=delay)


def shell(command, *, delay=0):
    return Reply("shell", command, delay=delay)


def write_file(path, text, *, delay=0):
    """A relative path starts from the agent's working directory."""
    return Reply("write", text, str(path), delay)


def call_tool(name, arguments, *, delay=0):
    """Any tool, by the agent's own name for it."""
    return Reply("tool", name, delay=delay, arguments=arguments)


def api_error(kind, *, delay=0, resets_at=None):
    """`kind` is usage_limit, server, auth, billing or context."""
    return Reply("error", kind, delay=delay, resets_at=resets_at)


def http_response(status, body, headers=None):
    """Exactly this answer, as a service would send it. A list is sent as a stream of events."""
    return Reply("error", response=(status, body, headers))


def with_usage(reply, **windows):
    """Add what Anthropic tells a subscription: `five_hour` and `seven_day` are each a share and its reset time."""
    headers = {"anthropic-ratelimit-unified-status": "allowed"}
    for window, (share, resets_at) in windows.items():
        prefix = "anthropic-ratelimit-unified-" + {"five_hour": "5h", "seven_day": "7d"}[window]
        headers |= {f"{prefix}-utilization": share, f"{prefix}-reset": int(resets_at)}
    return replace(reply, headers=headers)


class Prompt(str):
    """All that the agent has told the model in one request: prompts, hook output and tool results."""

    latest = ""
    """Only what follows the model's last reply."""


class ModelServer(ThreadingHTTPServer):
    """Serves from creation. Side requests, such as for a title or a summary, get a fixed reply and use no step."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.prompts = []
        self.lock = threading.Lock()
        self.closed = threading.Event()
        self.script([say("ok")])
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def script(self, replies):
        """Take a list of replies, whose last repeats, or a function from a `Prompt` to one reply."""
        if callable(replies):
            self.choose = replies
        else:
            left = list(replies)
            self.choose = lambda prompt: left.pop(0) if len(left) > 1 else left[0]

    def next_reply(self, turns):
        """`turns` holds the text of each message, or None for one of the model's."""
        prompt = Prompt("\n".join(filter(None, turns)))
        prompt.latest = "\n".join(_since_the_models_last(turns))
        with self.lock:
            self.prompts.append(prompt)
        reply = self.choose(prompt)
        self.closed.wait(reply.delay)
        return reply

    def close(self):
        self.closed.set()
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_POST(self):
        try:
            body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "{}")
        except (OSError, ValueError):  # The agent was killed in mid-request.
            return
        self.send(*self.server.answer(self.path.partition("?")[0], body))

    def do_GET(self):
        self.send(404, {})

    def send(self, status, content, headers=None):
        """A list is sent as a stream of events."""
        if isinstance(content, list):
            kind = "text/event-stream"
            data = "".join(map(_server_sent_event, content)).encode()
        else:
            kind = "application/json"
            data = json.dumps(content).encode()
        try:
            self.send_response(status)
            for name, value in {"content-type": kind, "content-length": len(data), **(headers or {})}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)
        except OSError:
            pass


# Each has its HTTP status, its type and its message.
ANTHROPIC_ERRORS = {
    "usage_limit": (429, "rate_limit_error", "This request would exceed your rate limit."),
    "server": (500, "api_error", "Internal server error"),
    "auth": (401, "authentication_error", "invalid x-api-key"),
    "billing": (400, "invalid_request_error", "Your credit balance is too low to access the Anthropic API."),
    "context": (400, "invalid_request_error", "prompt is too long: 250000 tokens > 200000 maximum"),
}


class AnthropicServer(ModelServer):
    def answer(self, path, body):
        if path.endswith("/count_tokens"):
            return 200, {"input_tokens": INPUT_TOKENS}
        if path != "/v1/messages":
            return 404, {}
        turns = [None if m["role"] == "assistant" else _text_in(m["content"]) for m in body["messages"]]
        is_side = not body.get("tools") or "detailed summary of the conversation" in _text_in(turns[-2:])
        reply = say("<summary>side reply</summary>") if is_side else self.next_reply(turns)
        if reply.kind == "error":
            return reply.response or self.error(reply)
        if reply.kind == "say":
            block = {"type": "text", "text": reply.text}
            start = {**block, "text": ""}
            delta = {"type": "text_delta", "text": reply.text}
            stop = "end_turn"
        else:
            name, arguments = {
                "shell": ("Bash", {"command": reply.text}),
                "write": ("Write", {"file_path": reply.path, "content": reply.text}),
                "tool": (reply.text, reply.arguments),
            }[reply.kind]
            block = {"type": "tool_use", "id": _id("toolu"), "name": name, "input": arguments}
            start = {**block, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
            stop = "tool_use"
        usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
        message = {"id": _id("msg"), "type": "message", "role": "assistant", "model": body["model"], "usage": usage}
        if not body.get("stream"):
            return 200, {**message, "content": [block], "stop_reason": stop}
        events = [
            {"type": "message_start", "message": {**message, "content": [], "stop_reason": None}},
            {"type": "content_block_start", "index": 0, "content_block": start},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
            {"type": "message_stop"},
        ]
        return 200, events, reply.headers

    def error(self, reply):
        status, kind, message = ANTHROPIC_ERRORS[reply.text]
        headers = {}
        if reply.resets_at:
            limit = {"status": "rejected", "representative-claim": "five_hour", "reset": int(reply.resets_at)}
            headers = {f"anthropic-ratelimit-unified-{name}": value for name, value in limit.items()}
        return status, {"type": "error", "error": {"type": kind, "message": message}}, headers


class OpenAIServer(ModelServer):
    def answer(self, path, body):
        if not path.endswith("/responses"):
            return 404, {}
        turns = [None if _is_from_openai_model(item) else _text_in(item) for item in body["input"]]
        reply = self.next_reply(turns) if body.get("tools") else say("side reply")
        response = {"id": _id("resp")}
        created = {"type": "response.created", "response": response}
        if reply.kind == "error":
            return reply.response or self.error(reply, created)
        if reply.kind == "say":
            item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": reply.text}]}
        else:
            name, arguments = {
                "shell": ("exec_command", {"cmd": reply.text}),
                "write": ("exec_command", {"cmd": _write_command(reply)}),
                "tool": (reply.text, reply.arguments),
            }[reply.kind]
            item = {"type": "function_call", "call_id": _id("call"), "name": name, "arguments": json.dumps(arguments)}
        usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS, "total_tokens": TOKENS_PER_REPLY}
        return 200, [
            created,
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {**response, "usage": usage}},
        ]

    def error(self, reply, created):
        if reply.text == "usage_limit":
            resets_at = reply.resets_at and int(reply.resets_at)
            return 429, {"error": {"type": "usage_limit_reached", "plan_type": "plus", "resets_at": resets_at}}
        if reply.text == "server":
            return 500, {"error": {"message": "The server had an error"}}
        if reply.text == "auth":
            return 401, {"error": {"message": "Incorrect API key"}}
        code = {"billing": "insufficient_quota", "context": "context_length_exceeded"}[reply.text]
        failed = {**created["response"], "error": {"code": code, "message": code}}
        return 200, [created, {"type": "response.failed", "response": failed}]


# Each has its HTTP status, its type and its message.
GEMINI_ERRORS = {
    "usage_limit": (429, "RESOURCE_EXHAUSTED", "You exceeded your current quota."),
    "server": (500, "INTERNAL", "An internal error has occurred."),
    "auth": (400, "INVALID_ARGUMENT", "API key not valid. Please pass a valid API key."),
    "billing": (403, "PERMISSION_DENIED", "This API method requires billing to be enabled."),
    "context": (400, "INVALID_ARGUMENT", "The input token count exceeds the maximum number of tokens allowed."),
}


class GeminiServer(ModelServer):
    def answer(self, path, body):
        if path.endswith(":countTokens"):
            return 200, {"totalTokens": INPUT_TOKENS}
        streamed = path.endswith(":streamGenerateContent")
        turns = [None if item.get("role") == "model" else _text_in(item) for item in body.get("contents", [])]
        reply = self.next_reply(turns) if streamed else say("{}")
        if reply.kind == "error":
            return reply.response or self.error(reply)
        if reply.kind == "say":
            part = {"text": reply.text}
        else:
            name, arguments = {
                "shell": ("run_shell_command", {"command": reply.text}),
                "write": ("write_file", {"file_path": reply.path, "content": reply.text}),
                "tool": (reply.text, reply.arguments),
            }[reply.kind]
            part = {"functionCall": {"name": name, "args": arguments}}
        counts = {"promptTokenCount": INPUT_TOKENS, "candidatesTokenCount": OUTPUT_TOKENS}
        response = {
            "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
            "usageMetadata": {**counts, "totalTokenCount": TOKENS_PER_REPLY},
        }
        if streamed:
            return 200, [response]
        return 200, response

    def error(self, reply):
        code, status, message = GEMINI_ERRORS[reply.text]
        error = {"code": code, "status": status, "message": message}
        if reply.text == "usage_limit":
            rpc = "type.googleapis.com/google.rpc."
            error["details"] = [{"@type": f"{rpc}QuotaFailure", "violations": [{"quotaId": "RequestsPerDay"}]}]
            if reply.resets_at:
                error["message"] += f" Please retry in {reply.resets_at - time.time():.1f}s."
        return code, {"error": error}


def _id(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:24]}"


def _server_sent_event(event):
    heading = f"event: {event['type']}\n" if "type" in event else ""
    return f"{heading}data: {json.dumps(event)}\n\n"


def _since_the_models_last(turns):
    latest = []
    for text in turns:
        if text is None:
            latest = []
        else:
            latest.append(text)
    return latest


def _is_from_openai_model(item):
    return item.get("role") == "assistant" or item.get("type") == "function_call"


def _write_command(reply):
    path = shlex.quote(reply.path)
    return f'mkdir -p "$(dirname {path})" && printf %s {shlex.quote(reply.text)} > {path}'


def _text_in(value):
    if isinstance(value, dict):
        keys = ("text", "content", "parts", "functionResponse", "response", "output", "error")
        value = [value[key] for key in keys if key in value]
    if isinstance(value, list):
        return "\n".join(filter(None, map(_text_in, value)))
    return value if isinstance(value, str) else ""
