"""When a reminder is due, from the ways in which people say it."""

import re
from datetime import date, datetime, time, timedelta

from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.text import one_line

EXAMPLES = "`in 20 minutes`, `at 15:30`, `tomorrow 9am`, `friday` or `2031-01-31 09:00`"
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
FURTHEST = timedelta(days=3660)
MORNING = time(9)
MOST_WORDS = 8

AMOUNT = r"(\d{1,9}(?:\.\d+|,\d\d?)?|an?\s|half an?\s)"
UNIT = r"(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?)(?![a-z])"
SPAN = rf"{AMOUNT}\s?{UNIT}"
DAY = rf"(?:on )?(?P<day>today|tomorrow|{'|'.join(WEEKDAYS)}|\d{{4}}-\d\d-\d\d)"
CLOCK = (
    r"(?:at |(?=\d\d?(?::\d\d| ?[ap]m)))(?P<hour>\d\d?)"
    r"(?:[:.](?P<minute>\d\d)(?::(?P<second>\d\d))?)? ?(?P<half>[ap]m)?(?P<zone>z|[+-]\d\d:\d\d)?"
)
# What, left in a reminder's text, shows that only a part of its time was understood.
MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
MONTH += r"(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
ORDINAL = r"\d\d?(?:st|nd|rd|th)"
OTHER_DAY = (
    rf"\b(?:tomorrow|tonight|{'|'.join(WEEKDAYS)}|mon|tues?|wed|thu(?:rs?)?|fri|sat|sun"
    rf"|{MONTH}\.? (?:{ORDINAL}|\d\d?)|(?:{ORDINAL}|\d\d?) (?:of )?{MONTH}|on the {ORDINAL}"
    r"|\d{1,4}[/-]\d\d?(?:[/-]\d+)?|\d\d?\.\d\d?\.\d+|next (?:week|month)|in \w+ (?:day|week)s?)"
    r"\b(?!['\u2019])"
)
OTHER_CLOCK = r"\b(?:\d\d?(?::\d\d| ?[ap]\.?m)|at \d\d?|noon|midnight|afternoon|evening|night)\b"
BEFORE_TIME = r"\b(?:next|every|each|after|before|daily|every day)$"
AFTER_TIME = r"^(?:utc|gmt|[ecmp][sd]?t|ces?t|bst|ist|jst|next week|every|daily|and a half)\b"


def due_time(when: str, now: datetime) -> datetime:
    """`now` and the result are naive, in the kernel's time zone."""
    due = _read(when, now) if len(when) < 100 else None
    if due is None:
        raise ToolError(f"Cannot tell when {one_line(when, 40)!r} is. Say it like {EXAMPLES}.")
    if due.timestamp() < now.timestamp():
        raise ToolError(f"{due:%Y-%m-%d %H:%M} has passed: it is now {now:%Y-%m-%d %H:%M}.")
    if due - now > FURTHEST:
        raise ToolError("A reminder can be at most ten years away. Choose a nearer time.")
    return due


def split_request(request: str, now: datetime) -> tuple[str, str]:
    """The time and the text of `in 5 minutes stretch`, or of `me to stretch at 15:30`."""
    words = re.sub(r"(?i)^me\s+", "", request).split()
    sizes = range(min(MOST_WORDS, len(words)), 0, -1)
    splits = [(words[:n], words[n:], AFTER_TIME) for n in sizes]
    splits += [(words[-n:], words[:-n], BEFORE_TIME) for n in sizes]
    for when, rest, beside in splits:
        if _read(phrase := " ".join(when).rstrip(",:"), now):
            text = " ".join(rest)
            if not when[-1].endswith(":"):
                _refuse_half_a_time(phrase, text, beside)
            return phrase, re.sub(r"(?i)^to ", "", text)
    raise ToolError(f"Begin or end with the time, like {EXAMPLES}.")


def _refuse_half_a_time(phrase: str, text: str, beside: str) -> None:
    """`at 3pm call Ann tomorrow` must not ring today."""
    when, patterns = _plain(phrase), [beside]
    if re.fullmatch(CLOCK, when):
        patterns.append(OTHER_DAY)
    elif re.fullmatch(rf"{DAY}|(?:in )?{AMOUNT}\s?(?:days?|weeks?)", when):
        patterns.append(OTHER_CLOCK)
    if found := re.search("|".join(patterns), text, re.IGNORECASE):
        raise ToolError(
            f"Is {found[0]!r} part of the time? Put the whole time first and a colon after it, "
            "like `tomorrow 3pm: call Ann` or `2031-01-31 15:00: call Ann`."
        )


def _plain(when: str) -> str:
    text = " ".join(when.lower().replace(", ", " ").split()).rstrip(".!")
    text = re.sub(r"([ap])\.m\b\.?", r"\1m", text)
    return re.sub(r"\b(?:12 )?noon\b", "12pm", text)


def _read(when: str, now: datetime) -> datetime | None:
    text = _plain(when)
    if re.fullmatch(rf"(?:in )?{SPAN}(?:,? ?(?:and )?{SPAN})*(?: from now)?", text):
        seconds = sum(_amount(n) * SECONDS[unit[0]] for n, unit in re.findall(SPAN, text))
        # By the timestamp, so that an hour is an hour on the night that the clocks change.
        return datetime.fromtimestamp(now.timestamp() + min(seconds, 2 * FURTHEST.total_seconds()))
    for pattern in (f"{DAY}(?:[ t]{CLOCK})?", f"{CLOCK}(?: {DAY})?"):
        if found := re.fullmatch(pattern, text):
            try:
                return _moment(found, now)
            except (ValueError, OverflowError):
                raise ToolError(f"There is no such time as {when!r}. Check it.") from None
    return None


def _amount(text: str) -> float:
    if text[0].isdigit():
        return float(text.replace(",", "."))
    return 0.5 if text.startswith("half") else 1


def _moment(found: re.Match[str], now: datetime) -> datetime:
    day, clock = found["day"] or "", _clock(found) if found["hour"] else MORNING
    if day[:1].isdigit():
        on, repeats = date.fromisoformat(day), 0
    elif day in WEEKDAYS:
        on, repeats = now.date() + timedelta((WEEKDAYS.index(day) - now.weekday()) % 7), 7
    else:
        on, repeats = now.date() + timedelta(day == "tomorrow"), 0 if day else 1
    due = datetime.combine(on, clock)
    if found["zone"]:
        zoned = datetime.fromisoformat(due.isoformat() + found["zone"].upper())
        due = zoned.astimezone().replace(tzinfo=None)
    due.timestamp()  # a year that the platform cannot hold fails here
    return due + timedelta(repeats) if due <= now else due


def _clock(found: re.Match[str]) -> time:
    hour = int(found["hour"])
    if found["half"]:
        if not 1 <= hour <= 12:
            raise ValueError(hour)
        hour = hour % 12 + (12 if found["half"] == "pm" else 0)
    elif len(found["hour"]) == 1 and 1 <= hour <= 6:  # few who say `at 3` mean the night
        raise ToolError(f"Is that {hour}am or {hour}pm? Say which.")
    return time(hour, int(found["minute"] or 0), int(found["second"] or 0))
