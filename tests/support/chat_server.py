"""A scripted loopback stand-in for the Chat Completions API, which Copilot CLI and OpenCode both speak."""

import json
import math
import time
import uuid

from tests.support.model_servers import INPUT_TOKENS, OUTPUT_TOKENS, TOKENS_PER_REPLY, ModelServer, say

# Each has its HTTP status, its code and its message.
CHAT_ERRORS = {
    "usage_limit": (429, "rate_limit_exceeded", "Rate limit reached for requests"),
    "server": (500, "server_error", "The server had an error while processing your request."),
    "auth": (401, "invalid_api_key", "Incorrect API key provided"),
    "billing": (402, "insufficient_credits", "Insufficient credits"),
    "context": (400, "context_length_exceeded", "This model's maximum context length is 200000 tokens."),
}
_CACHED_TOKENS = 30


class ChatServer(ModelServer):
    """Each subclass has `write_call`, since the agents' tools for writing a file differ."""

    credits_per_reply = 0
    """What GitHub's service would charge for each."""

    def answer(self, path, body):
        if not path.endswith("/chat/completions"):
            return 404, {}
        turns = [None if message["role"] == "assistant" else _text_in(message) for message in body["messages"]]
        reply = self.next_reply(turns) if body.get("tools") else say("side reply")
        if reply.kind == "error":
            return reply.response or self.error(reply)
        message = self._message_for(reply)
        finish_reason = "tool_calls" if "tool_calls" in message else "stop"
        usage = {
            "prompt_tokens": INPUT_TOKENS + _CACHED_TOKENS,
            "prompt_tokens_details": {"cached_tokens": _CACHED_TOKENS},
            "completion_tokens": OUTPUT_TOKENS,
            "total_tokens": TOKENS_PER_REPLY + _CACHED_TOKENS,
        }
        head = {"id": f"chatcmpl-{uuid.uuid4().hex}", "created": int(time.time()), "model": body["model"]}
        if not body.get("stream"):
            choice = {"index": 0, "message": message, "finish_reason": finish_reason}
            return 200, {**head, "object": "chat.completion", "choices": [choice], "usage": usage}
        chunks = [
            {"choices": [{"index": 0, "delta": message, "finish_reason": None}]},
            {"choices": [{"index": 0, "delta": {}, "finish_reason": finish_reason}]},
            {"choices": [], "usage": usage},
        ]
        if self.credits_per_reply:
            chunks[-1]["copilot_usage"] = {"total_nano_aiu": int(self.credits_per_reply * 1e9), "token_details": []}
        return 200, [{**head, "object": "chat.completion.chunk", **chunk} for chunk in chunks]

    def error(self, reply):
        status, code, message = CHAT_ERRORS[reply.text]
        # Neither agent's retries can be turned off, but both take this header's word for how long to wait.
        headers = {"retry-after-ms": 1, "retry-after": 0}
        if reply.resets_at:
            headers = {"retry-after": math.ceil(reply.resets_at - time.time())}
        return status, {"error": {"code": code, "message": message}}, headers

    def _message_for(self, reply):
        if reply.kind == "say":
            return {"role": "assistant", "content": reply.text}
        if reply.kind == "shell":
            name, arguments = "bash", {"command": reply.text, "description": "Run a command"}
        elif reply.kind == "write":
            name, arguments = self.write_call(reply.path, reply.text)
        else:
            name, arguments = reply.text, reply.arguments
        function = {"name": name, "arguments": json.dumps(arguments)}
        call = {"index": 0, "id": f"call_{uuid.uuid4().hex[:24]}", "type": "function", "function": function}
        return {"role": "assistant", "content": None, "tool_calls": [call]}


class CopilotServer(ChatServer):
    def write_call(self, path, text):
        return "create", {"path": path, "file_text": text}


class OpenCodeServer(ChatServer):
    def write_call(self, path, text):
        return "write", {"filePath": path, "content": text}


def _text_in(message):
    content = message.get("content") or ""
    if isinstance(content, str):
        return content
    return "\n".join(part.get("text", "") for part in content)
