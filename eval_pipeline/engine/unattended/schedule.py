"""`schedule:`"""

import calendar
import re
from typing import NamedTuple
from zoneinfo import available_timezones

from pydantic import field_validator

from eval_pipeline.engine.unattended.declaration import Declaration
from eval_pipeline.records.problems import near_match

_EXAMPLE = '"0 6 * * *" is 06:00 each day'
_NAMED = {
    "hourly": "0 * * * *",
    "daily": "0 0 * * *",
    "weekly": "0 0 * * 0",
    "monthly": "0 0 1 * *",
    "yearly": "0 0 1 1 *",
}
_TERM = re.compile(r"(?:\*|(\w{1,3})(?:-(\w{1,3}))?)(?:/(\d{1,3}))?", re.ASCII)


class _Field(NamedTuple):
    name: str
    low: int
    high: int
    words: str = ""

    def values(self, written: str) -> set[int]:
        return {value for term in written.split(",") for value in self._range(term)}

    def _range(self, term: str) -> range:
        if match := _TERM.fullmatch(term):
            first, last, step = match.groups()
            start = self._number(first) if first else self.low
            end = self._number(last or first) if last or (first and not step) else self.high
            if self.low <= start <= end <= self.high and 0 < int(step or 1) <= self.high:
                return range(start, end + 1, int(step or 1))
        raise ValueError(
            f"`{term}` is no {self.name}. Write * or a number from {self.low} to {self.high}, "
            "a rising range (1-5), a list (1,3) or a step (*/2)"
        )

    def _number(self, word: str) -> int:
        if word in (words := self.words.split()):
            return self.low + words.index(word)
        return int(word) if word.isdecimal() else -1


_FIELDS = (
    _Field("minute", 0, 59),
    _Field("hour", 0, 23),
    _Field("day of the month", 1, 31),
    _Field("month", 1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"),
    _Field("day of the week", 0, 7, "sun mon tue wed thu fri sat"),
)


class Schedule(Declaration):
    short_form = "cron"

    cron: str
    timezone: str = "UTC"

    # Checked without Dagster, so that every command that reads a suite refuses a bad one.
    @field_validator("cron", mode="before")
    @classmethod
    def _comes_round(cls, written: object) -> str:
        text = str(written).strip().lower()
        parts = _NAMED.get(text.removeprefix("@"), text).split()
        if len(parts) != len(_FIELDS):
            names = ", ".join(field.name for field in _FIELDS)
            raise ValueError(
                f"a cron has five fields ({names}), and this has {len(parts)}. {_EXAMPLE}. "
                'With a time zone, write {cron: "0 6 * * *", timezone: Europe/Paris}'
            )
        _, _, days, months, _ = (f.values(part) for f, part in zip(_FIELDS, parts, strict=True))
        if all(min(days) > calendar.monthrange(2000, month)[1] for month in months):
            raise ValueError(f"that month has no day {min(days)}. Choose an earlier one")
        return " ".join(parts)

    @field_validator("timezone")
    @classmethod
    def _is_known(cls, written: str) -> str:
        zones = {zone.lower(): zone for zone in available_timezones()}
        name = written.strip().lower().replace(" ", "_")
        if name in zones:
            return zones[name]
        spellings = {key.rpartition("/")[2]: zone for key, zone in sorted(zones.items())} | zones
        match = None if re.search(r"\d", name) else near_match(name, spellings)
        fix = f"Did you mean `{spellings[match]}`?" if match else "Name one such as Europe/Paris"
        raise ValueError(f"`{written}` is no time zone. {fix}")
