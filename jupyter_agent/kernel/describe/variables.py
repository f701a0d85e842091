"""The part of a message that tells the model what is in the namespace, or what changed there.

It has a budget. Names in the prompt come first, then tables and connections, then the rest, newest
first. What does not fit is named or counted.
"""

from collections.abc import Callable, Set

from jupyter_agent.core.hooks import Occasion
from jupyter_agent.core.loading import frozen
from jupyter_agent.core.options import Share
from jupyter_agent.kernel.analysis.words import WORD
from jupyter_agent.kernel.describe.disclosure import Disclosure
from jupyter_agent.kernel.describe.labels import Labels
from jupyter_agent.kernel.describe.literals import listed
from jupyter_agent.kernel.describe.summaries import outline
from jupyter_agent.kernel.objects.introspection import is_imported
from jupyter_agent.kernel.objects.kinds import (
    CONNECTIONS,
    EAGER_TABLES,
    LAZY_TABLES,
    UNCHANGING,
    kind_of,
)

DATA = EAGER_TABLES | LAZY_TABLES | CONNECTIONS | {"xarray"}
LEAST_ROOM, MOST_ROOM = 160, 4000  # characters for one variable
PLACEHOLDERS = "A <label N> stands for a name that may be data; reach it by position."


@frozen
class Seen:
    """What the model was last told of one variable. It keeps no object alive."""

    identity: tuple[int, int]
    text: str = ""  # empty if there was no room for more than its name
    room: int = 0


def _identity(value: object) -> tuple[int, int]:
    return id(value), id(type(value))


def _import_text(name: str, value: object) -> str:
    module = vars(value).get("__name__", name) if kind_of(value) == "module" else name
    return name if module == name else f"{module} as {name}"


class Variables:
    name = "variables"

    def __init__(
        self,
        variables: Callable[[], dict[str, object]],
        agent_made: Callable[[str], bool],
        labels: Labels,
        temporaries: Callable[[], Set[str]] = frozenset,
    ) -> None:
        self._temporaries = temporaries
        self._variables, self._agent_made, self._labels = variables, agent_made, labels
        self._seen: dict[str, Seen] = {}
        self._share: Share | None = None

    def describe(self, occasion: Occasion) -> str:
        variables = self._variables()
        if occasion.share == "schema":
            self._labels.allow_text(occasion.turn.prompt)
            self._labels.trust(v for name, v in variables.items() if not self._agent_made(name))
        fresh = occasion.fresh or occasion.share != self._share
        seen = {} if fresh else self._seen
        mentioned = variables.keys() & WORD.findall(occasion.turn.prompt)
        gone = [] if occasion.fresh else [name for name in self._seen if name not in variables]
        left_out = self._temporaries() - mentioned - self._seen.keys()
        variables = {name: value for name, value in variables.items() if name not in left_out}
        kept = {
            name: seen[name]
            for name, value in variables.items()
            if name in seen
            and (seen[name].text or name not in mentioned or is_imported(value))
            and self._is_unchanged(name, value, seen[name], occasion.share)
        }
        # The newest first, among equals.
        news = {name: variables[name] for name in reversed(variables) if name not in kept}
        text, told = self._write(news, gone, mentioned, fresh, occasion)
        if not occasion.preview:
            self._seen, self._share = kept | told, occasion.share
        return text

    def _is_unchanged(self, name: str, value: object, seen: Seen, share: Share) -> bool:
        same_object = seen.identity == _identity(value)
        kind = kind_of(value)
        if not seen.text or kind in UNCHANGING:
            return same_object
        if kind and not same_object:
            return False
        # A new number can land at the address of the old one, so only its text tells.
        return seen.text == outline(value, Disclosure.of(share, self._labels, name), seen.room)

    def _shown(self, name: str, share: Share) -> str:
        return self._labels.show_name(name, self._agent_made(name)) if share == "schema" else name

    def _write(
        self,
        news: dict[str, object],
        gone: list[str],
        mentioned: set[str],
        fresh: bool,
        occasion: Occasion,
    ) -> tuple[str, dict[str, Seen]]:
        share, budget = occasion.share, occasion.budget
        told = {name: Seen(_identity(value)) for name, value in news.items()}
        imports = dict.fromkeys(name for name, value in news.items() if is_imported(value))
        names = [name for name in news if name not in imports]
        names.sort(key=lambda name: (name not in mentioned, kind_of(news[name]) not in DATA))

        def name_list(title: str, names: list[str], room: int) -> list[str]:
            shown = [self._shown(name, share) for name in names[: max(room, 0) // 3]]
            if title == "Imported":
                shown = [_import_text(s, news[n]) for s, n in zip(shown, names, strict=False)]
            return [f"{title}: {listed(shown, len(names), room - len(title) - 2)}"] if names else []

        closing = name_list("Imported", list(imports)[::-1], budget // 8)
        closing += name_list("No longer defined", gone, budget // 5)
        lines = []
        if names:
            lines.append("Variables in the kernel:" if fresh else "New or changed variables:")
        elif fresh:
            lines.append("The kernel has no variables yet.")
        left = budget - sum(len(line) + 1 for line in lines + closing)
        left -= len(PLACEHOLDERS) + 1 if share == "schema" else 0
        for_the_rest = max(budget // 8, 40) if len(names) > 1 else 0
        tables = sum(kind_of(news[name]) in DATA for name in names)
        done = 0
        for name in names:
            value, start = news[name], f"- {self._shown(name, share)}: "
            free = left - for_the_rest - len(start) - 3
            sharers = 1.5 if name in mentioned and tables > 1 else min(max(tables, 1), 4)
            room = min(max(int(free / sharers), LEAST_ROOM), MOST_ROOM)
            if kind_of(value) not in DATA:
                room = min(room, 600)
            text = outline(value, Disclosure.of(share, self._labels, name), room)
            if len(text) > free + 2:
                break
            lines.append(start + text)
            told[name] = Seen(_identity(value), text, room)
            left -= len(lines[-1]) + 1
            tables -= kind_of(value) in DATA
            done += 1
        lines += name_list("Not described", names[done:], left - 1) + closing
        if share == "schema" and any("<label " in line for line in lines):
            lines.append(PLACEHOLDERS)
        return "\n".join(lines)[:budget], told
