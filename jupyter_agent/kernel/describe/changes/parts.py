"""The tables and arrays that changed inside a dict, a list or an object of the user's."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from jupyter_agent.kernel.describe.literals import literal
from jupyter_agent.kernel.objects.introspection import attributes_of
from jupyter_agent.kernel.objects.mutability import is_plain
from jupyter_agent.kernel.objects.tables import is_data
from jupyter_agent.kernel.objects.walk import KEYED_TYPES, Descent, is_composite, keyed_parts, size

MOST_PARTS = 2_000  # of one variable


class ChangedPart(NamedTuple):
    path: str  # as code spells it: tables['sales']
    before: tuple[object, ...]  # its one value, or none where it was not there
    after: tuple[object, ...]
    in_place: bool = False


class ChangedParts(Descent[tuple[str, object], None]):
    """Goes through a value beside its old self. Each visit is given its path and the old object."""

    def __init__(self, past: Mapping[int, object]) -> None:
        """`past` has each object that changed in place, as it was, by that object's id."""
        super().__init__()
        self.found: list[ChangedPart] = []
        self.is_all = True  # nothing else in the value changed
        self._past, self._room = past, MOST_PARTS

    def cycle(self, new: Any, place: tuple[str, object]) -> None:
        self.is_all &= place[1] is new

    def visit(self, new: Any, place: tuple[str, object]) -> None:
        path, old = place
        kind, then = type(new), self._past.get(id(old), old)
        is_same = old is new and id(old) not in self._past
        if is_data(then) and is_data(new):
            self.found += [] if is_same else [ChangedPart(path, (then,), (new,), old is new)]
        elif is_data(then) or is_data(new):
            self.found.append(ChangedPart(path, (then,), (new,)))
        elif type(old) is not kind or (then is new and not is_same):  # or it has no saved copy
            self.is_all = False
        elif issubclass(kind, KEYED_TYPES):
            self._pair(then, new, path, by_name=False)
        elif is_plain(kind, {}) and kind.__dictoffset__ and not issubclass(kind, type):
            held = attributes_of(old)
            self._pair(self._past.get(id(held), held), attributes_of(new), path, by_name=True)
        else:
            self.is_all &= is_same

    def _pair(self, then: Any, now: Any, path: str, by_name: bool) -> None:
        if (needed := max(size(then), size(now))) > self._room:
            self.is_all = False
            return
        self._room -= needed
        were, new = dict(keyed_parts(then)), dict(keyed_parts(now))
        self.is_all &= list(were) == list(new)
        is_dict = issubclass(type(now), dict)
        old = were if is_dict else self._in_new_places(were, new)

        def at(key: object) -> str:
            return f"{path}.{key}" if by_name else f"{path}[{literal(key)}]"

        kept = set(map(id, old.values()))
        for key, part in were.items():
            if (key not in new if is_dict else id(part) not in kept) and is_data(part):
                place = at(key) if is_dict else f"the old {at(key)}"
                self.found.append(ChangedPart(place, (part,), ()))
        for key, part in new.items():
            if key in old and (is_composite(type(part)) or is_data(old[key])):
                self.into(part, (at(key), old[key]))
            else:
                self.is_all &= key in old and old[key] is part
                if is_data(part):
                    self.found.append(ChangedPart(at(key), (), (part,)))

    def _in_new_places(self, old: dict[int, object], new: dict[int, object]) -> dict[int, object]:
        """An item that moved is compared with itself, not with the one whose place it took."""
        were, are = set(map(id, old.values())), set(map(id, new.values()))
        found = {place: part for place, part in new.items() if id(part) in were}
        self.is_all &= all(old.get(place) is part for place, part in found.items())
        replaced = {
            place: part for place, part in old.items() if id(part) not in are and place not in found
        }
        return replaced | found if len(old) == len(new) else found
