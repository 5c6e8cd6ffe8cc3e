"""Formats and parses dates by the patterns of Moment.js, which Obsidian uses for daily notes and templates.

Dates are written in English.
"""

import re
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache

from pkb.formats.note.dates import month_called, valid_day

# The names in `calendar` are not used, because they follow the locale of the process.
MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
_SHORTHANDS = {
    "LT": "h:mm A",
    "LTS": "h:mm:ss A",
    "L": "MM/DD/YYYY",
    "LL": "MMMM D, YYYY",
    "LLL": "MMMM D, YYYY h:mm A",
    "LLLL": "dddd, MMMM D, YYYY h:mm A",
    "l": "M/D/YYYY",
    "ll": "MMM D, YYYY",
    "lll": "MMM D, YYYY h:mm A",
    "llll": "ddd, MMM D, YYYY h:mm A",
}
_TOKEN = (
    r"LTS?|L{1,4}|l{1,4}|DDDo|[MDdQwWy]o|M{1,4}|D{1,4}|d{1,4}|y{1,4}|N{1,5}|S{1,9}|Y{4,6}|g{4,5}|G{4,5}|gg|GG"
    r"|YY?|ww?|WW?|HH?|hh?|kk?|mm?|ss?|zz?|ZZ?|[QEeAaXx]"
)
_PIECE = re.compile(rf"\[(?P<bracketed>[^\[]*)\]|(?P<token>{_TOKEN})|\\?(?P<plain>{_TOKEN}|.)", re.DOTALL)
"""One piece of a pattern: `[literal text]`, a token, or a character or backslash-escaped token that is literal."""
_WIDEST_MOMENT = datetime(2026, 10, 10, 10, 10, 10, tzinfo=UTC)
"""At this moment, each numeric token has as many digits as it can ever have."""


def format_moment(moment: datetime, pattern: str) -> str:
    values = _token_values(moment)
    return "".join(values[token] if token else text for token, text in _pieces(pattern))


def as_literal(text: str) -> str:
    """Escapes text, so that as a pattern it gives that same text on any day."""
    return re.sub(r".", r"\\\g<0>", text) if "[" in text or "]" in text else f"[{text}]"


def day_of_path(path: str, pattern: str) -> date | None:
    """Returns the day for which `pattern` gives this path. The file may have been moved into a subfolder since."""
    regex, tokens = _path_regex(pattern)
    match = regex.fullmatch(path)
    return _day(dict(zip(tokens, match.groups(), strict=True))) if match else None


def _pieces(pattern: str) -> list[tuple[str, str]]:
    """Splits a pattern into pairs of a token and a literal text. One of the two is always empty."""
    pieces = []
    for match in _PIECE.finditer(pattern):
        if shorthand := _SHORTHANDS.get(match["token"]):
            pieces += _pieces(shorthand)
        else:
            pieces.append((match["token"] or "", match["bracketed"] or match["plain"] or ""))
    return pieces


def _token_values(moment: datetime) -> dict[str, str]:
    """Returns what each token stands for at this moment."""
    # Moment's English weeks begin on Sunday, and the first is the one that holds 1 January.
    weekday = moment.isoweekday() % 7
    saturday = moment + timedelta(6 - weekday)
    day_of_year = moment.timetuple().tm_yday
    numbers = {
        "y": moment.year,
        "Q": (moment.month + 2) // 3,
        "M": moment.month,
        "w": (saturday.timetuple().tm_yday + 6) // 7,
        "W": moment.isocalendar().week,
        "D": moment.day,
        "d": weekday,
        "H": moment.hour,
        "h": moment.hour % 12 or 12,
        "k": moment.hour or 24,
        "m": moment.minute,
        "s": moment.second,
    }
    values: dict[str, object] = {**numbers, "e": weekday, "E": moment.isoweekday()}
    for letter, number in numbers.items():
        values |= {letter * 2: f"{number:02}", f"{letter}o": _ordinal(number)}
    for letter, year in (("Y", moment.year), ("g", saturday.year), ("G", moment.isocalendar().year)):
        values |= {letter * 2: f"{year % 100:02}", letter * 4: f"{year:04}", letter * 5: f"{year:05}"}
    values |= {"Y": moment.year, "yyy": moment.year, "yyyy": moment.year, "YYYYYY": f"{moment.year:+07}"}
    values |= {"N": "AD", "NN": "AD", "NNN": "AD", "NNNN": "Anno Domini", "NNNNN": "AD"}
    values |= {"DDD": day_of_year, "DDDo": _ordinal(day_of_year), "DDDD": f"{day_of_year:03}"}
    month, day = MONTHS[moment.month - 1], WEEKDAYS[moment.weekday()]
    values |= {"MMMM": month, "MMM": month[:3], "dddd": day, "ddd": day[:3], "dd": day[:2]}
    half = "AM" if moment.hour < 12 else "PM"
    values |= {"A": half, "a": half.lower()}
    seconds, milliseconds = int(moment.timestamp()), moment.microsecond // 1000
    values |= {"X": seconds, "x": 1000 * seconds + milliseconds}
    values |= {"S" * digits: f"{milliseconds:03}000000"[:digits] for digits in range(1, 10)}
    offset = f"{moment:%z}"
    values |= {"Z": f"{offset[:3]}:{offset[3:5]}", "ZZ": offset[:5], "z": "", "zz": ""}
    return {token: str(value) for token, value in values.items()}


def _ordinal(number: int) -> str:
    if number % 100 in (11, 12, 13):
        return f"{number}th"
    ending = {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number}{ending}"


@lru_cache(maxsize=16)
def _path_regex(pattern: str) -> tuple[re.Pattern[str], list[str]]:
    """Returns a regular expression for the paths that `pattern` gives, and the token of each of its groups."""
    pieces, samples = _pieces(pattern), _token_values(_WIDEST_MOMENT)
    regex = "".join(_token_regex(token, samples[token]) if token else re.escape(text) for token, text in pieces)
    folder, slash, name = regex.rpartition("/")
    return re.compile(f"{folder}{slash}(?:.*/)?{name}", re.IGNORECASE), [token for token, _ in pieces if token]


def _token_regex(token: str, sample: str) -> str:
    """Returns a group that matches a token, whose longest value is `sample`.

    Names and ordinals may be in any language. As in Moment, a token never backtracks in favour of the next.
    """
    if token.endswith("o"):
        return r"([0-9]{1,4}+)(?:st|nd|rd|th|er|[.eºª日])?+"
    if sample.isdigit():
        return f"([0-9]{{1,{len(sample)}}}+)"
    return r"([^\W\d_]++)" if sample.isalpha() else r"([-+:0-9]*+)"


def _day(fields: dict[str, str]) -> date | None:
    """Returns the date that the matched texts of the tokens name."""

    def number(*tokens: str) -> int | None:
        return next((int(fields[token]) for token in tokens if token in fields), None)

    year, short_year = number("YYYY", "Y", "yyyy", "y"), number("YY")
    if year is None and short_year is not None:
        year = short_year + (1900 if short_year > 68 else 2000)  # Moment's rule
    if year is None or not 1000 <= year < 9999:
        return None
    if day_of_year := number("DDDD", "DDD", "DDDo"):
        day = date(year, 1, 1) + timedelta(min(day_of_year, 367) - 1)
        return day if day.year == year else None
    month = number("MM", "M", "Mo") or month_called(fields.get("MMMM") or fields.get("MMM", ""))
    return valid_day(year, month or 0, number("DD", "D", "Do") or 0)
