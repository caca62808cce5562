"""The dates in a query or in a note's name, however they are typed."""

import re
import unicodedata
from collections.abc import Iterator
from datetime import date, timedelta
from typing import NamedTuple

# English, French, Spanish, German, Italian and Portuguese, without accents.
_MONTH_NAMES = (
    "january janvier enero januar janner gennaio janeiro jan janv",
    "february fevrier febrero februar febbraio fevereiro feb fev fevr",
    "march mars marzo marz marco mar",
    "april avril abril aprile apr avr abr",
    "may mai mayo maggio maio",
    "june juin junio juni giugno junho jun",
    "july juillet julio juli luglio julho jul juil",
    "august aout agosto aug",
    "september septembre septiembre settembre setembro sep sept",
    "october octobre octubre oktober ottobre outubro oct okt",
    "november novembre noviembre novembro nov",
    "december decembre diciembre dezember dicembre dezembro dec dez dic",
)
_MONTHS = {name: number for number, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
_DAYS_AGO = {"today": 0, "yesterday": 1, "tomorrow": -1}
_MONTH = rf"(?<![a-z])(?P<month>{'|'.join(_MONTHS)})(?![a-z])"
_DAY = r"(?<!\d)(?P<day>\d\d?)(?:st|nd|rd|th|er|o)?(?!\d)"
_YEAR = r"(?<!\d)(?P<year>(?:19|20)\d\d)(?!\d)"
_GAP = r"[\s,./_-]*(?:(?:of|de|del|the) )?"
# In a question, 1/4 is a date only at its start or after a word that leads to one.
_FRACTION = re.compile(r"(^|\b(?:on|from|for|dated|le|el|am|il) )?(?<![\d/.-])\d\d?[/-]\d\d?(?![\d/-])")
# Where two of these match the same text, the earlier wins.
_FORMS = [
    re.compile(form)
    for form in (
        rf"{_YEAR}[\s./_年-]+(?P<month>\d\d?)[\s./_月-]+{_DAY}",
        r"(?<!\d)(?P<year>(?:19|20)\d\d)(?P<month>[01]\d)(?P<day>[0-3]\d)(?:\d{4}|\d{6})?(?!\d)",
        rf"(?<![\d.])(?P<first>\d\d?)[\s./_-]+(?P<second>\d\d?)[\s./_-]+{_YEAR}",
        r"(?<![\d.])(?P<first>\d\d?)([./_-])(?P<second>\d\d?)\2(?P<year>\d\d)(?!\d)",
        r"(?<![\d.])(?P<first>\d\d)(?P<second>\d\d)(?P<year>(?:19|20)\d\d)(?!\d)",
        rf"{_YEAR}{_GAP}(?:\d\d?{_GAP})?{_MONTH}{_GAP}{_DAY}",
        rf"{_MONTH}{_GAP}{_DAY}{_GAP}{_YEAR}",
        rf"{_DAY}{_GAP}{_MONTH}(?:{_GAP}{_YEAR})?",
        rf"{_MONTH}{_GAP}{_DAY}",
        rf"{_MONTH}{_GAP}{_YEAR}",
        rf"{_YEAR}[/_-](?P<month>[01]\d)(?!\d)",
        r"(?<![\d.])(?P<first>\d\d?)(?:/|[_-](?=\d\d\b)|\.(?=\d\d?\.(?!\d)))(?P<second>\d\d?)(?!\d)",
        r"(?P<month>\d\d?)月(?P<day>\d\d?)日",
        rf"\b(?:in|during|last|from|for) {_MONTH}",
    )
]


class Day(NamedTuple):
    year: int | None
    month: int
    day: int | None

    def could_be(self, other: "Day") -> bool:
        return all(
            own is None or theirs is None or own == theirs for own, theirs in zip(self, other, strict=True)
        )


def folded(text: str) -> str:
    """In lower case and without accents."""
    return (
        text.lower()
        if text.isascii()
        else re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.lower()))
    )


def dates_in_query(query: str) -> list[Day]:
    text = _FRACTION.sub(lambda match: match[0] if match[1] is not None else "", folded(query))
    if re.search(_MONTH, text):
        from text_to_num import alpha2digit

        text = alpha2digit(text, "en", threshold=0)  # "The eighth of April".
    days = [
        date.today() - timedelta(ago) for word, ago in _DAYS_AGO.items() if re.search(rf"\b{word}\b", text)
    ]
    return [*(Day(day.year, day.month, day.day) for day in days), *dates_in(text)]


def dates_in(text: str) -> list[Day]:
    """Both readings of a date such as 04/08."""
    text, days = folded(text), []
    for form in _FORMS:
        for match in form.finditer(text):
            if found := [
                day
                for day in _readings(match.groupdict())
                if 1 <= day.month <= 12 and (day.day is None or 1 <= day.day <= 31)
            ]:
                days += found
                text = text.replace(match[0], "|")
    return days


def _readings(parts: dict[str, str]) -> Iterator[Day]:
    year = int(parts["year"]) if parts.get("year") else None
    if "month" in parts:
        yield Day(
            year,
            _MONTHS.get(parts["month"]) or int(parts["month"]),
            int(parts["day"]) if "day" in parts else None,
        )
        return
    first, second = int(parts["first"]), int(parts["second"])
    if year is not None and year < 100:
        yield Day(2000 + first, second, year)
        year += 2000
    yield from (Day(year, first, second), Day(year, second, first))
