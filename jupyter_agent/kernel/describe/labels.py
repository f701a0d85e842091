"""Which labels may go to the model under share=schema.

`.T`, `pivot` and `get_dummies` turn values into column names, so a label goes only if the user's
own code made it or somebody typed it.

A hidden label stays hidden when its variable is displayed or copied, and keeps one placeholder. A
new label that shares a word with a hidden one is hidden too.
"""

import re
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path, PurePath
from typing import Any
from weakref import WeakValueDictionary

from jupyter_agent.core.loading import lazy_regex
from jupyter_agent.kernel.analysis.words import WORD
from jupyter_agent.kernel.describe.literals import scalar
from jupyter_agent.kernel.objects.introspection import is_imported
from jupyter_agent.kernel.objects.kinds import ARRAYS, CONTAINERS, EAGER_TABLES, UNCHANGING, kind_of
from jupyter_agent.kernel.objects.tables import READERS, adapter_of, read_table
from jupyter_agent.kernel.objects.walk import contents, is_composite, walk

MOST_LABELS = 20_000  # of one object
FILE_CLOCK = 0.02  # seconds by which a file's time may lag behind the clock
MOST_MEMBERS = (50, 5)  # searched for tables: of a list or dict, and of each one inside it
# What the libraries themselves call the columns that they add.
STANDARD = frozenset({
    "count", "mean", "std", "min", "max", "sum", "median", "size", "len", "25%", "50%", "75%",
    "index", "level_0", "level_1", "proportion", "variable", "value", "unique", "top", "freq",
    "statistic", "null_count", "literal", "_merge", "Intercept", "const",
})  # fmt: skip
DATA_ENDINGS = (".csv", ".parquet", ".json", ".xlsx", ".txt", ".png", ".pdf")
TYPE = "\0"  # put before a type, whose fields are vetted as labels are
PIECE = lazy_regex(r"[^\W_]{3,}")  # of a label; shorter ones are equal by chance
JOIN_SUFFIX = lazy_regex(r"_(?:x|y|right)$")
# Types whose text holds no field name, category or fill value.
PLAIN_TYPE = lazy_regex(
    r"[<>|!]?[\w ]+(?:\([\d, ]*\))?(?:\[(?:pyarrow|python|\d*)\])*"
    r"|(?:date|time|duration|decimal|period|interval)[^{<]*|List\(\w+\)|(?:array|list)<[\w: ]+>",
    re.I,
)
HOLDS_VALUES = lazy_regex(r"enum|sparse|categor|set\(", re.I)
WRITES_CATALOG = lazy_regex(
    r"\b(?:create|alter)\s+(?:\w+\s+){0,3}(?:table|view)\b"
    r"|\.(?:to_sql|to_table|to_view|register|write_database|saveAsTable|rename_table|create"
    r"|create_(?:table|view|all)|create\w*View)\(",
    re.I,
)


def label_text(label: object) -> str:
    if issubclass(type(label), str):
        return str.__str__(label)
    return scalar(label, 200) or f"<{type(label).__name__}>"


def _parts(label: Any) -> Iterable[object]:
    return label if type(label) is tuple else (label,)


def _spells(source: str, label: str) -> bool:
    return any(f"{mark}{label}{mark}" in source for mark in "'\"") or f"{label}=" in source


def _pieces(labels: Iterable[str]) -> set[str]:
    """What stays of labels when their case, spacing, prefix or suffix is changed."""
    lowered = [label.casefold() for label in labels]
    joined = (re.sub(r"[\W_]", "", label) for label in lowered)
    return set(PIECE.findall(" ".join([*lowered, *joined])))


class _Reader:
    """Finds column and dimension names, and nested types, without reading any of them twice.

    A dict's keys and a Series' name are left out: whoever made them, they are often data.
    """

    def __init__(self) -> None:
        self._read: WeakValueDictionary[int, object] = WeakValueDictionary()

    def new_labels(self, values: Iterable[object]) -> set[str]:
        found: set[str] = set()

        def visit(_: type, group: list[Any], depth: int) -> Iterator[object]:
            kind = kind_of(group[0])
            for value in group if kind else ():
                if kind in CONTAINERS and depth < len(MOST_MEMBERS):
                    yield from islice(contents(value), MOST_MEMBERS[depth])
                with suppress(Exception):  # a closed connection or a missing file has no labels
                    labels = self._labels(value, kind)
                    found.update(label_text(label) for label in labels if label is not None)

        walk(values, visit, is_composite)
        return found

    def _is_new(self, unchanging: object) -> bool:
        new = id(unchanging) not in self._read
        self._read[id(unchanging)] = unchanging
        return new

    def _labels(self, value: Any, kind: str) -> Iterator[object]:
        held = adapter_of(value).column_labels(value) if kind in EAGER_TABLES else None
        if held is not None and not self._is_new(held):
            yield from adapter_of(value).row_labels(value).names
        elif kind in READERS and not kind.endswith("column"):
            if kind not in UNCHANGING or self._is_new(value):
                table = read_table(value, MOST_LABELS)
                yield from (part for name in (*table.names, *table.index) for part in _parts(name))
                yield from (TYPE + text for text in set(table.types))
        elif kind in ARRAYS and value.dtype.names:
            yield from (*value.dtype.names, TYPE + str(value.dtype))
        elif kind == "xarray":
            yield from (*value.dims, *value.coords, *getattr(value, "data_vars", ()))


class Labels:
    def __init__(self) -> None:
        self._reader = _Reader()
        self._trusted = set(STANDARD)
        self._agents: set[str] = set()  # first seen straight after the agent's code ran
        self._agent_names: set[str] = set()
        self._carriers: set[str] = set()  # variables from which a hidden label can be had
        self._typed: set[str] = set()
        self._typed_words: set[str] = set()
        self._placeholders: dict[str, str] = {}
        self._scripts_running = 0
        self._script_times: list[tuple[float, float]] = []
        self._catalogs_written = False

    def trust(self, values: Iterable[object]) -> None:
        """Let these objects' labels go, except any that `watching` saw the agent's code make."""
        if self._scripts_running:
            return
        new = self._reader.new_labels(values) - self._agents - self._trusted
        if new and (hidden := _pieces(self._hidden(self._agents)) - _pieces(self._trusted)):
            self._agents |= {label for label in new if not hidden.isdisjoint(_pieces([label]))}
        self._trusted |= new - self._agents

    def cell_starts(self, source: str, namespace: Mapping[str, object]) -> None:
        """Before a cell of the user's, so that `cell_ended` can tell which labels it made."""
        self.trust(self._at_risk(source, namespace).values())

    def cell_ended(self, source: str, namespace: Mapping[str, object]) -> None:
        """A cell that read hidden labels may have renamed them. What it spells out is safe."""
        for name, value in self._at_risk(source, namespace).items():
            labels = _Reader().new_labels([value]) - self._trusted
            self._trusted |= {label for label in labels - self._agents if _spells(source, label)}
            self._agents |= labels - self._trusted
            if kind_of(value) in EAGER_TABLES and not self._hidden(labels):
                self._carriers.discard(name)
            else:
                self._carriers.add(name)

    def _at_risk(self, source: str, namespace: Mapping[str, object]) -> dict[str, object]:
        """The variables that code names, if one of them carries hidden labels."""
        if not self._carriers or self._carriers.isdisjoint(words := set(WORD.findall(source))):
            return {}
        return {n: namespace[n] for n in words & namespace.keys() if not is_imported(namespace[n])}

    def _hidden(self, labels: Iterable[str]) -> list[str]:
        return [label for label in labels if label[:1] != TYPE and not self.allows(label)]

    def trust_catalog(self, labels: Collection[str]) -> None:
        """A database's names are the user's until a script appears to create a table or view."""
        if not self._catalogs_written:
            self._trusted |= {*labels, *(TYPE + label for label in labels)} - self._agents

    def allow_text(self, text: str) -> None:
        """A label that the model or the user typed reveals nothing."""
        self._typed.add(text)
        self._typed_words.update(WORD.findall(text))

    @contextmanager
    def watching(
        self, variables: Callable[[], Mapping[str, object]], source: str
    ) -> Iterator[None]:
        """Wrap the agent's code, under any `share`, since the setting can be tightened later.

        Labels that appear meanwhile stay the agent's, whichever variable they turn up in.
        """
        names = set(before := variables())
        self.trust(before.values())
        del before  # the script may want that memory back
        self.allow_text(source)
        self._catalogs_written |= bool(WRITES_CATALOG.search(source))
        self._scripts_running += 1
        began = time.time()
        try:
            yield
        finally:
            self._scripts_running -= 1
            self._script_times.append((began - FILE_CLOCK, time.time()))
            after = variables()
            self._agent_names |= after.keys() - names
            self._carriers |= self._at_risk(source, after).keys() - names
            for name, value in after.items():
                if kind_of(value) and (new := self._reader.new_labels([value]) - self._trusted):
                    self._agents |= new
                    self._carriers |= {name} if self._hidden(new) else set()

    def show(self, label: object) -> str:
        """The label, or a placeholder that is the same each time."""
        if type(label) is tuple:
            return f"({', '.join(map(self.show, label))})"
        text = label_text(label)
        if self.allows(label):
            return text
        return self._placeholders.setdefault(text, f"<label {len(self._placeholders) + 1}>")

    def show_name(self, name: str, agent_made: bool = False) -> str:
        """A variable's name, which `globals()[value] = ...` makes out of data."""
        return self.show(name) if agent_made or name in self._agent_names else name

    def agent_wrote(self, path: Path) -> bool:
        """Whether it last changed while the agent's code ran, so that its name and its header may
        have been made from values."""
        try:
            changed = path.lstat().st_mtime
        except OSError:
            return False
        return any(began <= changed <= ended for began, ended in self._script_times)

    def show_path(self, shown: str, path: Path) -> str:
        """`shown` is the end of `path`. `partition_cols` and `f"{name}.csv"` put values in both."""
        parts = list(PurePath(shown).parts)
        for back, place in enumerate([path, *path.parents][: len(parts)], 1):
            if self.agent_wrote(place) and not self.allows(parts[-back]):
                ending = place.suffix if place.suffix in DATA_ENDINGS else ""
                parts[-back] = self.show(place.name.removesuffix(ending)) + ending
        return PurePath(*parts).as_posix()

    def show_type(self, text: str) -> str:
        """A column's type, cut to its first word if the rest could come from values."""
        if not HOLDS_VALUES.search(text) and (
            TYPE + text in self._trusted or PLAIN_TYPE.fullmatch(text)
        ):
            return text
        first = re.match(r"!?\w+", text)
        return first[0] if first else "record"

    def allows(self, label: object) -> bool:
        text = label_text(label)
        if label is None or not text or JOIN_SUFFIX.sub("", text) in self._trusted:
            return True
        # The 5 of `head(5)` must not reveal a label 5.
        return text in self._trusted or (any(map(str.isalpha, text)) and self._was_typed(text))

    def _was_typed(self, text: str) -> bool:
        if not self._typed_words.issuperset(WORD.findall(text)):
            return False
        return text in self._typed_words or any(text in typed for typed in self._typed)
