"""Tell what Gemini CLI's errors mean, from its result event, its exit code and its report on standard error."""

import re
import time

from loopctl.agents.failure import Failure, Outcome
from loopctl.agents.shared.error_text import failure_in, reset_time_in, words_in
from loopctl.agents.shared.progress_lines import describe_exit

_AUTHENTICATION_EXIT_CODE = 41
_TURN_LIMIT_EXIT_CODE = 53
_UNTRUSTED_EXIT_CODE = 55
# After an API error it exits with the HTTP status, of which one byte is left.
_STATUSES = (400, 401, 402, 403, 404, 408, 413, 429, 499, 500, 502, 503, 504)
_STATUS_BY_EXIT_CODE = {status % 256: status for status in _STATUSES}
_FAILURE_BY_CLASS = {
    "FatalAuthenticationError": Failure.ACCOUNT,
    "FatalCancellationError": Failure.CRASH,
    "FatalTurnLimitedError": Failure.FAILED_TURN,
}
_NO_CREDENTIALS = re.compile(
    r"Please set an Auth method|you must specify|Manual authorization is required|consent could not be obtained"
    r"|Could not load the default credentials"
)

# It adds the same advice to wait after every 429, even where waiting can't help.
_API_ERROR = re.compile(r"\[API Error: (?P<message>.*)\]", re.DOTALL)
_REPORT_START = "Error when talking to Gemini API"
_REPORTED_STATUS = re.compile(r"^ +(?:status|code): (?P<status>\d{3})\b", re.MULTILINE)
_REPORTED_REASON = re.compile(r"^ +reason: '(?P<reason>\w+)'", re.MULTILINE)
_REPORTED_DELAY = re.compile(r"^ +retryDelayMs: (?P<milliseconds>\d{1,12})\b", re.MULTILINE)


def failed_start(exit_code: int, stderr: str) -> Outcome | None:
    """Explain an exit before the turn began, if the cause is one that Gemini CLI makes known."""
    if "Error resuming session" in stderr:
        return Outcome(Failure.LOST_CONVERSATION, describe_exit(exit_code, stderr))
    if exit_code == _UNTRUSTED_EXIT_CODE:
        detail = "Gemini CLI doesn't trust this folder. Trust it there, or add `-- --skip-trust`."
        return Outcome(Failure.REFUSED, detail)
    if exit_code == _AUTHENTICATION_EXIT_CODE:
        failure = Failure.NO_LOGIN if _NO_CREDENTIALS.search(stderr) else Failure.ACCOUNT
        return Outcome(failure, describe_exit(exit_code, stderr))
    return None


def failed_result(error_class: str, error: str, exit_code: int, stderr: str) -> Outcome:
    """Explain a result that is an error. The exit code is a signal's if the process lingered and was killed."""
    found = _API_ERROR.match(error)
    message = found["message"] if found else error
    if error_class in _FAILURE_BY_CLASS:
        return Outcome(_FAILURE_BY_CLASS[error_class], message)
    return _api_error(message, exit_code, _last_report(stderr))


def failure_without_result(exit_code: int, stderr: str) -> Outcome | None:
    """Explain an exit whose result was lost: Gemini CLI doesn't wait for a full pipe."""
    if exit_code == _AUTHENTICATION_EXIT_CODE:
        return Outcome(Failure.ACCOUNT, describe_exit(exit_code, stderr))
    if exit_code == _TURN_LIMIT_EXIT_CODE:
        return Outcome(Failure.FAILED_TURN, describe_exit(exit_code, stderr))
    if exit_code in _STATUS_BY_EXIT_CODE:
        report = _last_report(stderr)
        before_the_stack = report.partition("\n    at ")[0]
        return _api_error(before_the_stack.partition("Error: ")[2], exit_code, report)
    return None


def _last_report(stderr: str) -> str:
    """Return the error that ended the turn, as node prints it. Earlier lines may be of errors that it got over."""
    _, start, report = stderr.rpartition(_REPORT_START)
    return report if start else ""


def _api_error(message: str, exit_code: int, report: str) -> Outcome:
    """The status, Google's name for the cause and often the wait are only in the report."""
    detail = words_in(message)
    if " ValidationRequiredError: " in report:
        return Outcome(Failure.ACCOUNT, detail)
    reason = _REPORTED_REASON.search(report)
    failure = failure_in(f"{message} {reason['reason']}" if reason else message, _status(exit_code, report))
    if failure is Failure.USAGE_LIMIT:
        return Outcome(failure, detail, _reset_time(message, report))
    # It gives up without retrying when the wait is long, which makes that a limit whatever the words are.
    if " TerminalQuotaError: " in report and _REPORTED_DELAY.search(report):
        return Outcome(Failure.USAGE_LIMIT, detail, _reset_time(message, report))
    return Outcome(failure, detail)


def _status(exit_code: int, report: str) -> int:
    if exit_code in _STATUS_BY_EXIT_CODE:
        return _STATUS_BY_EXIT_CODE[exit_code]
    found = _REPORTED_STATUS.search(report)
    return int(found["status"]) if found else 0


def _reset_time(message: str, report: str) -> float | None:
    now = time.time()
    if named := reset_time_in(f"{message}\n{report}", now):
        return named
    if delay := _REPORTED_DELAY.search(report):
        return now + int(delay["milliseconds"]) / 1000
    return None
