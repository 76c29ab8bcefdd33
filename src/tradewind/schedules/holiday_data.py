"""Markets and countries from the `holidays` package, which is imported on first use."""

from datetime import date
from functools import cache
from typing import TYPE_CHECKING

from tradewind.model.errors import Invalid

if TYPE_CHECKING:
    from holidays import HolidayBase

# India's Hindu holidays are tabulated for these years only, though the package accepts any up to 2100.
_INDIAN_YEARS = range(2001, 2036)
_INDIAN = {"IN", "XBOM", "XNSE"}


def data_version() -> str:
    from holidays.version import __version__

    return f"holidays {__version__}"


@cache
def _source(name: str) -> "HolidayBase":
    import holidays
    from holidays.registry import COUNTRIES, FINANCIAL

    code, _, region = name.strip().upper().partition("-")
    markets = {each for entry in FINANCIAL.values() for each in entry[1:]}
    countries = {each for entry in COUNTRIES.values() for each in entry[1:]}
    if code not in markets | countries:
        raise Invalid(
            f"There is no calendar named {name!r}. Give a market's code (XNYS, XLON, XECB), a country's (FI, US), "
            "a region's (GB-ENG) or 'weekdays'."
        )
    source: HolidayBase = getattr(holidays, code)()
    if code in countries and source.country == "GB" and not region:
        raise Invalid(
            f"The calendar {name!r} lacks the bank holidays that differ across the United Kingdom. "
            "Use GB-ENG, GB-NIR, GB-SCT or GB-WLS."
        )
    if not region:
        return source
    regions = {each.upper(): each for each in source.subdivisions}
    if region not in regions:
        raise Invalid(f"There is no calendar named {name!r}. {code} has these regions: {', '.join(regions) or 'none'}.")
    return type(source)(subdiv=regions[region])


def years_of(name: str) -> range:
    """The years that the data covers. For any other, the package reports no holidays and no error."""
    source = _source(name)
    if _INDIAN & {getattr(source, "market", None), getattr(source, "country", None)}:
        return _INDIAN_YEARS
    return range(source.start_year, source.end_year + 1)


def is_working_day(name: str, day: date) -> bool:
    return _source(name).is_working_day(day)
