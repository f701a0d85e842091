"""What a script worked out and did not print. Told nothing, a small model invents the values."""

from collections.abc import Collection, Mapping

from jupyter_agent.core.secrets import is_secret_name
from jupyter_agent.core.text import head_and_tail
from jupyter_agent.kernel.objects.kinds import EAGER_COLUMNS, EAGER_TABLES, kind_of
from jupyter_agent.kernel.objects.tables import read_table

MOST_VALUES, MOST_CELLS, LONGEST = 3, 40, 800
UNSEEN = "Only a chart was drawn. Print any value that you need from it."


def unprinted(bound: Collection[str], namespace: Mapping[str, object], drew: bool) -> list[str]:
    """The small tables among the variables that a script bound, in full."""
    names = [n for n in sorted(bound) if _is_small(namespace.get(n)) and not is_secret_name(n)]
    shown = [f"{name} is:\n{head_and_tail(str(namespace[name]), LONGEST)}" for name in names]
    return shown[:MOST_VALUES] or [UNSEEN] * drew


def _is_small(value: object) -> bool:
    if kind_of(value) not in EAGER_TABLES | EAGER_COLUMNS:
        return False
    table = read_table(value, 1)
    return (table.rows or 0) * table.width <= MOST_CELLS
