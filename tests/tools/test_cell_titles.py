"""How `/undo` names a cell."""

import pytest

from jupyter_agent.core.notebook import Cell
from jupyter_agent.tools.cells.changes import ALREADY_WRITTEN, Inserted


@pytest.mark.parametrize(
    ("source", "title"),
    [
        ("# Clean\nx = 1", "Clean"),
        ("import os", "import os"),
        (f"{ALREADY_WRITTEN}\n# import sqlalchemy\n# con.execute(q)", "con.execute(q)"),
    ],
)
def test_a_cell_is_named_by_its_first_telling_line(source, title):
    assert Inserted(None, Cell("a", "code", source)).name == f"the new cell “{title}”"
