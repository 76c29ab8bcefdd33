"""Telling errors that are the same, and what kind of cause they have."""

import functools
import re
from typing import Any, Literal

Cause = Literal["upstream", "data", "infrastructure", "rerun", "code", "unknown"]
LONGEST = 300

# The first that matches decides. Words of a message that could be any column's name count only in a phrase.
_CAUSES: list[tuple[Cause, str]] = [
    ("rerun", r"already exists|AlreadyExists|Duplicate(Table|Object|Schema)|FileExistsError|RunExists"),
    ("code", r"the DAG file failed|\b(Syntax|Name|Import|ModuleNotFound|Attribute|Type|Key|UnboundLocal)Error\b"),
    ("code", r"TemplateNotFound|TemplateSyntaxError|UndefinedError|syntax error|exit code 127"),
    ("upstream", r"SensorTimeout|Sensor has timed out|External(Task|TaskGroup|Dag)\w*Error|of DAG \S+ is in the state"),
    ("infrastructure", r"quota|rate.?limit|too many (requests|conn)|throttl|resources? ?ex(hausted|ceeded)"),
    ("infrastructure", r"out of memory|MemoryError|OOMKilled|SIG(KILL|TERM)|killed by|its process |evicted"),
    ("infrastructure", r"^Tradewind (was|went) |^its worker |^it was still queued|^the installation no longer"),
    ("infrastructure", r"timeout(error|exception)?\b|timed out|DeadlineExceeded|zombie|heartbeat|deadlock|is locked"),
    ("infrastructure", r"Connection\w*Error|connection (refused|reset|closed|failed)|could not connect|broken ?pipe"),
    ("infrastructure", r"name resolution|not known|unreachable|unavailable|no space left|SSL\w*Error|exit code 137"),
    ("infrastructure", r"\b(429|50[0234]) [a-z]+ (error|requests|gateway)|Bad ?Gateway|InternalServerError"),
    ("infrastructure", r"Permission ?(Error|denied)|Access ?Denied|Forbidden|Unauthorized|authentication failed"),
    (
        "data",
        r"quality|checks? failed|test failed|violat|constraint|duplicate (key|entry)|Integrity|DataError|null value",
    ),
    ("data", r"(Decode|Parser|Validation|Assertion|ZeroDivision)Error|invalid (input|literal|value)|division by zero"),
    ("data", r"could not (convert|parse|cast)|schema (mismatch|does not match)|out of range|too long|\d+ (bad )?rows"),
    ("data", r"column \S+ does not exist|no such column|unrecognized name|UndefinedColumn"),
    ("upstream", r"FileNotFound|NoSuchKey|no such (file|table)|not ?found|does not exist|not ready|no (files|objects)"),
]
# A key that is there already is bad data on a first try, and that try's own leavings on a later one.
_DUPLICATE = re.compile(r"duplicate (key|entry)|unique ?(constraint|violation)", re.IGNORECASE)
_VARYING = re.compile(
    r"""(?P<value>'[^']*[^\w.'][^']*'|"[^"]*[^\w."][^"]*"|(?<==)\([^)]*\))|'[A-Za-z_.]*'|"[A-Za-z_.]*\""""
    r"|(?P<number>\b(?=[a-f-]*\d)[\da-f-]{8,}\b|\d+(?:[-:.,T+]\d+)*)"
)


def was_retried(one: Any, after: Any) -> bool:
    """Whether a try followed another by itself. A clear grants the retries anew, and an interruption grants one."""
    granted = after.max_tries - one.max_tries - (after.reason or "").startswith(("Tradewind ", "its worker "))
    return bool(
        one.state == "failed" and one.reason != "it was cleared" and one.try_number <= one.max_tries and granted <= 0
    )


@functools.lru_cache(maxsize=4096)
def classify(reason: str | None, *, is_sensor: bool, is_repeat: bool) -> tuple[Cause, str]:
    """The cause, and the first line of the error without what differs from one night to the next."""
    text = (reason or "").strip()[: 4 * LONGEST]
    if not text:
        return "upstream" if is_sensor else "unknown", "no error was recorded"
    line = text.partition("\n")[0][:LONGEST]
    signature = _VARYING.sub(lambda found: "…" if found["value"] else "#" if found["number"] else found[0], line)
    if re.search(r"marked|was cleared|has fail_fast|dagrun_timeout", line) and ": " not in line:
        return "unknown", signature
    if _DUPLICATE.search(text):
        return "rerun" if is_repeat else "data", signature
    if is_sensor and re.search(r"^\w*(Task|Deferral)Timeout|^it was still deferred", text):
        return "upstream", signature
    return next((cause for cause, words in _CAUSES if re.search(words, text, re.IGNORECASE)), "code"), signature
