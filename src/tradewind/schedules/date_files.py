"""Lists of dates as people type them or save them from a spreadsheet: one date to a line, `#` for comments."""

import re
from collections.abc import Iterator
from datetime import date

from tradewind.model.errors import Invalid
from tradewind.schedules.wording import MONTHS

_MONTH_NUMBERS = {name[:3].lower(): number for number, name in enumerate(MONTHS, 1)}
_MONTH = "|".join([*MONTHS, "sept", *_MONTH_NUMBERS])
_DATE = re.compile(
    rf"""(?<![\w./-]) (?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\ +)?
    (?: (?P<y1>\d{{4}}) [-/.] (?P<m1>\d\d?|{_MONTH}) [-/.] (?P<d1>\d\d?)
      | (?P<y2>(?:19|20)\d\d) (?P<m2>\d\d) (?P<d2>\d\d)
      | (?P<d3>\d\d?) (?:st|nd|rd|th|\.)? [-/\ ]* (?P<m3>{_MONTH}) \.?,? [-/\ ]* (?P<y3>\d{{4}})
      | (?P<m4>{_MONTH}) \.?\ + (?P<d4>\d\d?) (?:st|nd|rd|th)? ,?\ + (?P<y4>\d{{4}})
      | (?P<left>\d\d?) [-/.]\ ? (?P<right>\d\d?) [-/.]\ ? (?P<y5>\d{{4}})
    ) (?: [T\ ] (?: 00?:00(?::00(?:\.0+)?)? | 12:00(?::00)?\ ?AM ) (?:Z|[+-]\d\d:?\d\d)? )?
    (?= $ | [,;\t|"'] | \ (?![\ -]*\d) )""",
    re.IGNORECASE | re.VERBOSE,
)
# Text that may have been meant as a date, and so is never passed over as a heading.
_DATE_LIKE = re.compile(
    rf"\d\W{{1,2}}\d|\d{{5}}|\b(?:{_MONTH})\W*\d\d?(?!\d)|\d\w{{0,2}}\W*(?:{_MONTH})\b", re.IGNORECASE
)
_SEPARATOR = re.compile(r"[,;\t|]")
_QUOTED = re.compile(r'"[^"]*"')
_OPEN_CELL = re.compile(r'(?:[^"#]|"[^"]*")*(?<![^,;\t|"])"[^"]*')
_COMMENT = re.compile(r'("[^"]*")|#.*')
# Word processors put these in place of spaces and hyphens.
_LOOKALIKES = str.maketrans("\xa0\u202f\u2010\u2011\u2013\u2212", "  ----", "\ufeff\u200b")


def parse_dates(text: str, source: str) -> frozenset[date]:
    """Headings above the dates, and other columns beside them, are passed over."""
    found: list[tuple[str, re.Match[str]]] = []
    columns: set[int] = set()
    headed = False
    for number, line in _rows(text):
        where = f"{source}, line {number}"
        match = _DATE.search(line)
        if match is None:
            if _DATE_LIKE.search(line) or (found and re.search(r"\w", line)):
                raise _unreadable(where, line)
            headed = headed or bool(line.strip())
            continue
        *before, prefix = _SEPARATOR.split(_QUOTED.sub("", line[: match.start()]))
        if prefix.strip(" \"'"):
            raise _unreadable(where, line)
        if _DATE_LIKE.search(line, match.end()):
            raise Invalid(f"{where}: {line!r} seems to hold more than one date. Put each on a line of its own.")
        columns.add(len(before))
        if len(columns) > 1:
            raise Invalid(f"{where}: this date is in another column than that of {found[0][0]}. Use one column.")
        found.append((where, match))
    if not found and (headed or "#" not in text):
        # Far more often a failed export than a year without holidays.
        raise Invalid(f"{source} holds no dates. Write one YYYY-MM-DD to a line or, if none is meant, a # comment.")
    # A date such as 25/12/2026 shows the order of the others.
    day_first = {int(m["left"]) > 12 for _, m in found if m["left"] and max(int(m["left"]), int(m["right"])) > 12}
    return frozenset(_date(where, match, day_first) for where, match in found)


def _rows(text: str) -> Iterator[tuple[int, str]]:
    """Numbered lines without comments. A spreadsheet's quoted cell may go on over several."""
    lines = enumerate(text.translate(_LOOKALIKES).splitlines(), 1)
    for number, line in lines:
        while _OPEN_CELL.fullmatch(line) and (following := next(lines, None)):
            line += " " + following[1]
        yield number, _COMMENT.sub(r"\1", line).strip(" ")


def _date(where: str, match: re.Match[str], day_first: set[bool]) -> date:
    parts = {name[0]: value for name, value in match.groupdict().items() if value}
    if match["left"]:
        left, right = match["left"], match["right"]
        if len(day_first) != 1 and int(left) != int(right):
            raise Invalid(f"{where}: in {match[0]!r} either the day or the month may come first. Write YYYY-MM-DD.")
        parts["d"], parts["m"] = (left, right) if True in day_first else (right, left)
    try:
        return date(int(parts["y"]), _MONTH_NUMBERS.get(parts["m"][:3].lower()) or int(parts["m"]), int(parts["d"]))
    except ValueError:
        raise Invalid(f"{where}: there is no such date as {match[0]!r}. Write YYYY-MM-DD.") from None


def _unreadable(where: str, line: str) -> Invalid:
    return Invalid(f"{where}: {line[:80]!r} is not a date. Write YYYY-MM-DD, or start the line with # to leave it out.")
