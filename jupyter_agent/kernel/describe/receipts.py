"""One line for each variable that a script changed, with silent damage flagged."""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import field, replace
from typing import TYPE_CHECKING, Any

from jupyter_agent.core.loading import frozen
from jupyter_agent.core.secrets import is_secret_name, is_secret_value
from jupyter_agent.core.text import counted, one_line
from jupyter_agent.kernel.analysis.words import WORD
from jupyter_agent.kernel.describe.changes.allowance import Allowance
from jupyter_agent.kernel.describe.changes.layout import Layout
from jupyter_agent.kernel.describe.changes.parts import ChangedParts
from jupyter_agent.kernel.describe.changes.phrases import (
    COERCION,
    LONGEST_TEXT,
    Phrase,
    valueless,
    with_examples,
)
from jupyter_agent.kernel.describe.effect import MeasuredEffect, ShownRows, VariableEffect
from jupyter_agent.kernel.objects.adapters.numpy import is_array, is_number
from jupyter_agent.kernel.objects.adapters.numpy.arrays import type_name
from jupyter_agent.kernel.objects.introspection import SCALARS, is_imported
from jupyter_agent.kernel.objects.kinds import EAGER_COLUMNS, kind_of
from jupyter_agent.kernel.objects.tables import adapter_of, failures, is_data, is_table, read_table

if TYPE_CHECKING:
    from jupyter_agent.kernel.describe.changes.joins import JoinReport
    from jupyter_agent.kernel.run.joins import Observed

MOST_LINES = 20
MOST_NAMES = 5
MOST_SETTINGS = 200  # items of a dict whose values are shown
MOST_PARTS = 8  # of one variable, each with a line of its own
MOST_JOINS = 3  # on one line
UNNAMED = "(a variable)"  # `globals()[value] = ...` makes names from data
SIZED = (dict, list, tuple, set, frozenset, deque, bytearray, bytes)
UNCHECKED = "too many arrays changed to check whether {} changed with them, through shared memory"
CONVERSION = re.compile(r"\.(?:astype|cast|map)\(")
NOT_COMPARED = valueless("values not compared")


@frozen
class Difference:
    name: str
    before: tuple[object, ...]  # its one value, or none where the name was not bound
    after: tuple[object, ...]
    in_place: bool = False
    certain: bool = True
    inputs: Mapping[str, object] = field(default_factory=dict)  # what the script read
    part_of: str = ""  # the variable, where `name` is a path to something inside it
    parts_left_out: int = 0
    overlaps: bool = False  # all that is known: it shares memory with an array that changed
    is_unchecked: bool = False  # it may share memory with one, but too many changed to look


@frozen
class _Found:
    phrases: Sequence[Phrase]
    details: tuple[str, ...] = ()
    rows: ShownRows | None = None


def with_parts(difference: Difference, past: Mapping[int, object]) -> list[Difference]:
    """From a variable's old and new objects, and `past`: what changed in place, as it was, by id.

    Each table or array that changed, came or went inside the variable is a difference of its own.
    """
    whole = replace(
        difference,
        before=tuple(past.get(id(old), old) for old in difference.before),
        inputs={name: past.get(id(old), old) for name, old in difference.inputs.items()},
    )
    if not (whole.before and whole.after and whole.certain) or is_data(whole.after[0]):
        return [whole]
    changed = ChangedParts(past)
    try:
        changed.into(whole.after[0], (whole.name, difference.before[0]))
    except Exception:  # too deep, or keys that refuse to be compared
        changed.is_all = False
    changed.found.sort(key=lambda part: not part.before)  # new ones lose nothing, so they go last
    parts = [
        Difference(path, before, after, in_place, part_of=whole.name)
        for path, before, after, in_place in changed.found[:MOST_PARTS]
    ]
    whole = replace(whole, parts_left_out=len(changed.found) - len(parts))
    return parts if parts and changed.is_all and not whole.parts_left_out else [whole, *parts]


def write_receipts(
    differences: Iterable[Difference], python: str
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The receipts, and the same for `share=schema`."""
    effect = measure(differences, python)
    return effect.receipts, effect.schema_receipts


def measure(
    differences: Iterable[Difference], python: str, observed: "Observed | None" = None
) -> MeasuredEffect:
    shown = [
        each
        for each in differences
        if each.certain and not all(map(is_imported, each.before + each.after))
    ]
    unchecked = [each.name for each in shown if each.is_unchecked]
    shown = [each for each in shown if not each.is_unchecked]
    minor = [each.name for each in shown if not each.before and not is_data(each.after[0])]
    if len(minor) > 1:
        shown = [each for each in shown if each.before or is_data(each.after[0])]
    # Frames first, so that loop counters cannot push them off the end.
    shown.sort(key=lambda each: not any(map(is_table, each.before + each.after)))
    others, shown = shown[MOST_LINES:], shown[:MOST_LINES]
    allowance, words = (
        Allowance(observed.seconds_left if observed else 0),
        set(WORD.findall(python)),
    )
    joins = _joins_by_variable(observed.joins if observed else [], shown)
    variables, lines = [], []
    for difference in shown:
        found = _compare(difference, python, allowance)
        phrases = [*found.phrases, *joins.get(difference.name, ())]
        if more := difference.parts_left_out:
            phrases.append(valueless(f"{counted(more, 'more part')} not compared"))
        found = replace(found, phrases=phrases)
        name = one_line(difference.name, 60)
        variables.append(_variable(name, found))
        variable = difference.part_of or name  # a key may have been made from values
        safe_name = "a part of " * (variable != name) + (variable if variable in words else UNNAMED)
        lines.append(_line(Phrase(name, safe_name), found.phrases))
    if stray := [phrase for phrase in joins.get("", ()) if phrase.warns]:
        variables.append(_variable("a join", _Found(stray)))
        lines.append(_line(valueless("a join"), stray))
    if others:
        lines.append(valueless(f"… and {counted(len(others), 'more variable')}"))
    if len(minor) > 1:
        safe = [name if name in words else UNNAMED for name in minor]
        lines.append(Phrase(f"new names: {_listed(minor)}", f"new names: {_listed(safe)}"))
    if unchecked:
        count = counted(len(unchecked), "other array")
        lines.append(Phrase(UNCHECKED.format(_listed(unchecked)), UNCHECKED.format(count)))
    full, schema = tuple(line.full for line in lines), tuple(line.schema for line in lines)
    return MeasuredEffect(tuple(variables), full[len(variables) :], full, schema)


def _variable(name: str, found: _Found) -> VariableEffect:
    facts = tuple(phrase.full for phrase in found.phrases if not phrase.warns)
    warnings = tuple(phrase.full for phrase in found.phrases if phrase.warns)
    return VariableEffect(name, facts, warnings, found.details, found.rows)


def _line(name: Phrase, phrases: Sequence[Phrase]) -> Phrase:
    def written(form: str) -> str:
        facts = ", ".join(getattr(phrase, form) for phrase in phrases if not phrase.warns)
        flags = [f"⚠ {getattr(phrase, form)}" for phrase in phrases if phrase.warns]
        return " ".join(filter(None, [f"{getattr(name, form)}:", facts, *flags]))

    return Phrase(written("full"), written("schema"))


def _joins_by_variable(
    joins: Sequence["JoinReport"], shown: list[Difference]
) -> dict[str, list[Phrase]]:
    """A join goes with the table that it made, else one that has all its columns, else with ""."""
    tables = {d.name: d.after[0] for d in shown if d.after and is_table(d.after[0])}
    grouped: dict[str, list[JoinReport]] = {}
    for join in joins:
        made = (name for name, table in tables.items() if table is join.result())
        alike = (n for n, t in tables.items() if join.columns <= set(read_table(t, 1000).names))
        grouped.setdefault(next(made, None) or next(alike, ""), []).append(join)
    found = {}
    for name, group in grouped.items():
        named = len(group) > 1 or not name
        telling = [join for join in group if join.phrases]
        telling.sort(key=lambda join: not any(phrase.warns for phrase in join.phrases))
        phrases = (
            replace(phrase, full=f"on {join.keys}, {phrase.full}") if named else phrase
            for join in telling[:MOST_JOINS]
            for phrase in join.phrases
        )
        found[name] = list(dict.fromkeys(phrases))
        if (more := len(telling) - MOST_JOINS) > 0:
            found[name].append(valueless(f"{counted(more, 'more join')} not described", True))
    return found


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - MOST_NAMES:,} more" if len(names) > MOST_NAMES else ""
    return f"{', '.join(one_line(name, 30) for name in names[:MOST_NAMES])}{more}"


def _compare(difference: Difference, python: str, allowance: Allowance) -> _Found:
    """A receipt must never fail a script that worked."""
    name, verb = difference.name, "changed in place" if difference.in_place else "replaced"
    if not difference.after:
        return _Found([valueless("deleted")])
    if difference.overlaps:
        return _Found(
            [valueless("may have changed, since it shares memory with an array that did")]
        )
    after = difference.after[0]
    try:
        if not difference.before:
            now = _summary(name, after)
            new = Phrase(f"new, {now.full}", f"new, {now.schema}")
            return _Found([new, *_coerced_on_the_way(difference, python, allowance)])
        before = difference.before[0]
        if before is after:
            has_values = is_data(after) or type(after) in SIZED
            return _Found([valueless(verb), *[NOT_COMPARED] * has_values])
        if is_table(before) and kind_of(before) == kind_of(after):
            return _compare_tables(name, before, after, verb, python, allowance)
        return _Found(list(_compare_others(name, before, after, verb, allowance)))
    except failures():
        return _Found([valueless(verb if difference.before else "new"), NOT_COMPARED])


def _compare_tables(
    name: str, before: Any, after: Any, verb: str, python: str, allowance: Allowance
) -> _Found:
    try:
        from jupyter_agent.kernel.describe.changes.rows import shown_rows
        from jupyter_agent.kernel.describe.changes.tables import TableChange

        change = TableChange(name, before, after, python, allowance)
        phrases, details, rows = list(change.phrases()), tuple(change.details()), shown_rows(change)
    except failures():  # numpy is not installed, or a type will not be compared
        counts = f"{len(before):,} → {counted(len(after), 'row')}"
        first = valueless(verb if len(before) == len(after) else counts)
        return _Found([first, *Layout(before, after).phrases(), NOT_COMPARED])
    if type(before) is not type(after):
        phrases.insert(0, valueless(f"{type(before).__name__} → {type(after).__name__}"))
    if not phrases:
        inside = change.has_mutable_cells()
        known = "objects inside its cells not compared" if inside else "same values"
        phrases = [valueless(f"{verb}, {known}")]
    return _Found(phrases, details, rows)


def _compare_others(
    name: str, before: Any, after: Any, verb: str, allowance: Allowance
) -> Iterator[Phrase]:
    then, now = _summary(name, before), _summary(name, after)
    if then.full == now.full:
        yield Phrase(f"{verb}, {now.full}", f"{verb}, {now.schema}")
    elif then.schema == now.schema:
        yield Phrase(f"{then.full} → {now.full}", f"{verb}, {now.schema}")
    elif type(before) is type(after) and type(after) in SIZED:
        yield valueless(f"{len(before):,} → {counted(len(after), 'item')}")
    else:
        yield Phrase(f"{then.full} → {now.full}", f"{then.schema} → {now.schema}")
    if is_array(before) and is_array(after):
        from jupyter_agent.kernel.describe.changes.arrays import array_phrases

        yield from array_phrases(name, before, after, allowance) or [NOT_COMPARED]
    elif is_data(before) and is_data(after):
        yield NOT_COMPARED
    elif type(before) is type(after) is dict and len(after) <= MOST_SETTINGS:
        yield from _changed_settings(name, before, after)


def _changed_settings(name: str, before: dict[Any, Any], after: dict[Any, Any]) -> Iterator[Phrase]:
    """Examples of the plain values that are now others, as in a dict of settings or scores."""
    found = []
    for key in (key for key in after if type(key) is str and key in before):
        pair = before[key], after[key]
        if all(type(each) in SCALARS or is_number(each) for each in pair):
            then, now = (_summary(f"{name}_{key}", each).full for each in pair)
            found += [f"{_summary(name, key).full}: {then} → {now}"] * (then != now)
    if found:
        yield Phrase(with_examples("new values", found, 3), "new values")


def _summary(name: str, value: Any) -> Phrase:
    kind = type(value)
    if is_array(value):
        shape = "×".join(f"{length:,}" for length in value.shape) or "scalar"
        return valueless(f"{kind.__name__} {shape} {type_name(value)}")
    if kind_of(value) in EAGER_COLUMNS:
        adapter = adapter_of(value)
        dtype = adapter.type_name(adapter.columns(value, 1)[0])
        return valueless(f"{kind.__name__} {len(value):,} {dtype}")
    if is_table(value):
        return valueless(f"{kind.__name__} {len(value):,}×{read_table(value, 0).width:,}")
    if is_secret_name(name) or (kind is str and is_secret_value(value[:10_000])):
        return valueless(f"{kind.__name__} (hidden)")
    if is_number(value):
        value = value.item()
    if type(value) is float:
        text = f"{value:.6g}" if abs(value) < 1e4 else str(round(value, 2)).removesuffix(".0")
        return Phrase(text, kind.__name__)
    if value is None or type(value) is bool or (type(value) is int and value.bit_length() < 80):
        return Phrase(repr(value), kind.__name__)
    if kind is str:  # a cut would hide a secret from redaction, which needs all of it
        short = len(value) <= LONGEST_TEXT
        return Phrase(repr(value) if short else f"str of {len(value):,} characters", "str")
    for base in SIZED:
        if issubclass(kind, base):
            return valueless(f"{kind.__name__} of {counted(base.__len__(value), 'item')}")
    return valueless("class" if issubclass(kind, type) else kind.__name__)


def _coerced_on_the_way(difference: Difference, python: str, allowance: Allowance) -> list[Phrase]:
    """A new table has no past, so compare it with the table that it was made from."""
    after = difference.after[0]
    if not (is_table(after) and (COERCION.search(python) or CONVERSION.search(python))):
        return []
    made = re.search(rf"^\s*{re.escape(difference.name)}\s*=(.*(?:\n[\s).].*)*)", python, re.M)
    read = (difference.inputs.get(word) for word in WORD.findall(made[1] if made else ""))
    source = next(filter(is_table, read), None)
    if source is not None and adapter_of(source) is adapter_of(after):
        with suppress(*failures()):
            from jupyter_agent.kernel.describe.changes.tables import TableChange

            change = TableChange(difference.name, source, after, python, allowance)
            return [phrase for phrase in change.phrases() if phrase.warns]
    return []
