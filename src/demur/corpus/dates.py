"""Dates in any usual spelling, HL7's and NAACCR's partial ones included."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from demur.base.errors import InputError

_DAY_OR_MONTH_FIRST = r"^(\d{1,2})[-/.](\d{1,2})[-/.]\d{2}"
# YYYY[MM[DD[HH[MM[SS[.S]]]]]][+ZZZZ]. Registries write an unknown month or day as 99 or 00.
_COMPACT = (
    r"^(?P<year>(?:18|19|20)\d\d)(?:(?P<month>0\d|1[0-2]|99)(?:(?P<day>\d\d)"
    r"(?P<time>(?:\d\d){1,3})?(?:\.\d+)?)?)?(?P<zone>[-+](?:0\d|1[0-4])\d\d)?$"
)
_REWRITES = {
    r"^(\d{4}|\d{6})\.0$": r"\1",  # a spreadsheet's float
    r"^(\d{4})[-/](\d\d)(?:[-/](?:99|00))?$": r"\1\2",
    r"^(\d\d)[-/](?:(?:99|00)[-/])?((?:19|20)\d\d)$": r"\2\1",
}


def read_dates(dates: pd.Series) -> pd.Series:
    """Whether the day or the month leads is decided by the column. A partial date is its start."""
    text = _tidy(dates)
    read = _starts(text, text.str.extract(_COMPACT), lambda: text)
    if (unread := read.isna() & text.notna()).any():
        raise InputError(f"The date of report {unread.argmax() + 1} can't be read.")
    return read.set_axis(dates.index)


def day_ranges(dates: pd.Series, column: Callable[[], pd.Series]) -> np.ndarray:
    """(dates, 2): the first and last day that each may mean, counted from 1970; NaN if unreadable.

    `column` gives all the column's dates. It is called only if the day or the month could lead.
    """
    text = _tidy(dates)
    parts = text.str.extract(_COMPACT)
    first = _starts(text, parts, lambda: _tidy(column()))
    days = (first.dt.normalize() - pd.Timestamp(0)).dt.days.to_numpy(float, na_value=np.nan)
    length = np.select(
        [parts["year"].isna(), _is_unknown(parts["month"]), _is_unknown(parts["day"])],
        [1, 365 + first.dt.is_leap_year, first.dt.days_in_month],
        1,
    )
    return np.stack([days, days + length - 1], axis=1)


def _tidy(dates: pd.Series) -> pd.Series:
    text = dates.astype("string").str.strip().reset_index(drop=True)
    for pattern, compact in _REWRITES.items():
        text = text.str.replace(pattern, compact, regex=True)
    return text.mask(text.isin(["", "99999999", "00000000"]))


def _is_unknown(part: pd.Series) -> pd.Series:
    return part.isna() | part.isin(["00", "99"])


def _starts(text: pd.Series, parts: pd.DataFrame, column: Callable[[], pd.Series]) -> pd.Series:
    compact = parts["year"].notna()
    month, day = (parts[name].mask(_is_unknown(parts[name]), "01") for name in ("month", "day"))
    time, zone = parts["time"].fillna("").str.ljust(6, "0"), parts["zone"].fillna("+0000")
    full = (parts["year"] + month + day + time + zone)[compact]
    unclear = text.str.extract(_DAY_OR_MONTH_FIRST)[0].notna()
    day_first = bool(unclear.any()) and _day_leads(column())
    read = [
        pd.to_datetime(full, format="%Y%m%d%H%M%S%z", errors="coerce", utc=True),
        *(
            pd.to_datetime(text[rows], format="mixed", dayfirst=first, errors="coerce", utc=True)
            for rows, first in ((unclear, day_first), (~unclear & ~compact, False))
        ),
    ]
    return pd.concat(read).reindex(text.index).dt.tz_localize(None)


def _day_leads(text: pd.Series) -> bool:
    parts = text.str.extract(_DAY_OR_MONTH_FIRST).dropna().astype(int)
    day_first, month_first = (parts > 12).any()
    if day_first == month_first and (parts[0] != parts[1]).any():
        raise InputError(
            "The dates could have the day or the month first: write them as 2024-01-31."
        )
    return bool(day_first)
