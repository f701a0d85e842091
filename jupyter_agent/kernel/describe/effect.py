"""What a script did to the variables, as plain text for a card or a receipt to draw.

Nothing here keeps an object of the user's alive, and nothing is escaped for a page.
"""

from typing import Literal

from jupyter_agent.core.loading import frozen


@frozen
class ShownRow:
    change: Literal["changed", "removed", "added"]
    label: str  # its index label, or its row number
    cells: tuple[str, ...]  # as they are now, or as they were in a removed row
    before: tuple[str | None, ...]  # for each cell, its old text if it changed


@frozen
class ShownRows:
    """A few of the rows that differ."""

    columns: tuple[str, ...]
    rows: tuple[ShownRow, ...]
    caption: str  # how many such rows there are, and what is left out


@frozen
class VariableEffect:
    name: str
    facts: tuple[str, ...]  # "4 → 3 rows", "3 values changed in x (1 → 1000)"
    warnings: tuple[str, ...] = ()  # silent damage: coerced values, unmatched keys
    details: tuple[str, ...] = ()  # sentences for the unfolded view
    rows: ShownRows | None = None


@frozen
class MeasuredEffect:
    variables: tuple[VariableEffect, ...] = ()
    others: tuple[str, ...] = ()  # lines that sum up the remaining variables
    receipts: tuple[str, ...] = ()  # all of the above, as a line for each variable
    schema_receipts: tuple[str, ...] = ()  # the same, with no value and no label
