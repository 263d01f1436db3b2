"""List the phrases by which the model services, and the agents that pass their errors on, say what went wrong.

Each is a regular expression, and case doesn't matter. A single word would also match errors that mean something else.
"""

from typing import NamedTuple

from loopctl.agents.failure import Failure


class Meaning(NamedTuple):
    failure: Failure
    phrases: tuple[str, ...]
    may_reset: bool = False
    """Whether the error is a usage limit instead when it names a time."""


_TOO_LARGE = (
    r"(prompt|input|conversation) (is )?too long",
    r"context_length_exceeded",
    r"maximum context length",
    r"context (window )?limit",
    r"(exceeds|room in) (the|this) (model.s )?(context window|prompt budget)",
    r"token count.{0,30} exceeds",
    r"exceeds the maximum length",
    r"payload size exceeds",
    # OpenAI calls this a rate limit when one request is more than a minute's tokens, but waiting doesn't help.
    r"request too large",
)
_NO_CREDENTIALS = (
    r"not logged in",
    r"missing environment variable",
    r"missing bearer",
    r"didn.t provide an api key",
    r"could not resolve authentication method",
    r"could not load (the default )?credentials",
)
_NOT_ALLOWED = (
    # Google tells the client to retry in some seconds even when the plan has no quota for the model.
    r"\blimit: 0(?![\d.]*[1-9])",
    r"(extra usage|usage credits) (is |are )?required",
    r"(invalid|incorrect) (x-)?api.key",
    r"api key (not valid|expired|was reported as leaked)",
    r"(access|oauth|refresh) token (could not be refreshed|has expired|was revoked)",
    r"(log|sign) ?in again",
    r"organization (has been disabled|must be verified)",
    r"with your chatgpt plan, upgrade",
    r"not available with the [\w ]{1,20} plan",
    r"location is not supported",
    r"free tier is not available",
    r"updated our consumer terms",
)
_NO_CAPACITY = (
    r"not your usage limit",
    r"no capacity available",
    r"model_capacity_(exhausted|exceeded)",
    r"model is at capacity",
    r"capacity (is )?unavailable",
    r"spend limit unavailable",
)
_SHORT_RATE_LIMIT = (r"(tokens|requests) per min",)
_GOOGLE_QUOTA = (
    r"quota exceeded for (quota )?metric",
    r"ai\.google\.dev/\S+/rate-limits",
)
_NO_MONEY = (
    r"out of (extra usage|usage|credits)",
    r"credit balance (is )?too low",
    r"credits are depleted",
    r"insufficient.(quota|credits|g1_credits)",
    r"spend(ing)? (cap|limit)",
    r"check your plan and billing details",
    r"seat type doesn.t include",
    r"usage allocation has been disabled",
    r"service is disabled for your org",
    r"usage limit is set to \$0",
)
_USAGE_LIMIT = (
    r"(hit|reached) your [\w' -]{0,40}limit",
    r"(usage|rate).limit.reached",
    r"exceed your (account.s )?rate limit",
    r"exhausted your (daily quota|capacity)",
    r"quota_exhausted",
)
_THROTTLED = (
    r"rate.limit.exceeded",
    r"too many requests",
    r"resource.(has been )?exhausted",
)
_REJECTED_HISTORY = (
    r"tool use concurrency",
    r"tool_use. ids (were found without|must be unique)",
    r"unexpected .tool_use_id",
    r"no tool (output|call) found for",
    r"number of function response parts",
    r"function (call|response) turn comes immediately after",
    r"thinking. blocks .{0,60}cannot be modified",
    r"invalid .signature. in .thinking",
    r"(missing a|invalid|corrupted) thought.signature",
    r"invalid_encrypted_content",
    r"encrypted content .{0,200}could not be (verified|decrypted)",
    r"item with id \S+ not found",
    r"provided without its required",
    r"text content blocks must",
    r"no (low|high) surrogate",
    r"(could not|unable to) process (input )?image",
    r"invalid image in",
    r"does not represent a valid image",
    r"provided image is not valid",
)
_FLAGGED = (
    r"violat\w+ our usage polic",
    r"flagged (this message|for possible)",
    r"start a new session to continue",
    r"rejected by the content policy",
    r"misalignment policy violation",
)
_BAD_SETUP = (
    r"model_not_found",
    r"invalid model name",
    r"model \S+ does not exist",
    r"model is not supported when using",
    r"requires a newer version of",
    r"is not supported (for|with) this model",
    r"extra inputs are not permitted",
    r"max_tokens.? must be greater than",
)

# The first that matches counts. A limit's message may say what else to buy, and Google words a quota that resets as
# OpenAI words an empty account.
MEANINGS = (
    Meaning(Failure.CONTEXT, _TOO_LARGE),
    Meaning(Failure.NO_LOGIN, _NO_CREDENTIALS),
    Meaning(Failure.ACCOUNT, _NOT_ALLOWED),
    Meaning(Failure.BUSY, _NO_CAPACITY),
    Meaning(Failure.BUSY, _SHORT_RATE_LIMIT, may_reset=True),
    Meaning(Failure.USAGE_LIMIT, _GOOGLE_QUOTA),
    Meaning(Failure.ACCOUNT, _NO_MONEY, may_reset=True),
    Meaning(Failure.USAGE_LIMIT, _USAGE_LIMIT),
    Meaning(Failure.BUSY, _THROTTLED, may_reset=True),
    Meaning(Failure.BAD_CONVERSATION, _REJECTED_HISTORY),
    Meaning(Failure.BAD_CONVERSATION, _FLAGGED),
    Meaning(Failure.REFUSED, _BAD_SETUP),
)

NO_ANSWER = (
    r"fetch failed",
    r"error sending request",
    r"error (while reading the server|decoding) response",
    r"(transport|network|connection) error",
    r"(connection|socket) (was )?(failed|refused|reset|closed|lost|hang up)",
    r"(unable to|cannot) connect to",
    r"\b(econnrefused|econnreset|enotfound|etimedout|eai_again)\b",
    r"(request|operation|connection) timed out",
    r"timeout waiting for",
    r"closed (by server )?before response\.completed",
    r"experiencing high demand",
    r"(is|are) (currently )?overloaded",
    r"internal (server error|error encountered)",
    r"(error occurred|had an error) while processing your request",
)
"""The network or the server failed. These count only where no HTTP status says otherwise."""
