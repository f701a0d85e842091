from typing import Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.parameters import checked, schema_of


def example(
    part: str, rows: int = 1, names: list[str] | None = None, mode: Literal["plan"] = "plan"
):
    """Only its signature matters."""


SCHEMA = schema_of(example)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=5,
)


@pytest.mark.parametrize(
    ("sent", "meant"),
    [
        ({"part": 2, "rows": "3"}, {"part": "2", "rows": 3}),
        ({"part": "", "rows": 3.0, "names": None}, {"part": "", "rows": 3}),
        ({"part": "", "names": "a"}, {"part": "", "names": ["a"]}),
        ({"part": "", "names": '["a", 2024]'}, {"part": "", "names": ["a", "2024"]}),
        ({"part": "", "mode": "Plan"}, {"part": "", "mode": "plan"}),
    ],
)
def test_a_slip_with_one_meaning_is_mended(sent, meant):
    assert checked(sent, SCHEMA) == meant


@given(st.dictionaries(st.sampled_from(["part", "rows", "names", "mode", "other"]), JSON))
def test_any_arguments_come_out_typed_or_refused(sent):
    try:
        arguments = checked(sent, SCHEMA)
    except ToolError as error:
        assert "`" in str(error)
    else:
        assert (type(arguments["part"]), type(arguments.get("rows", 1))) == (str, int)
        assert all(type(name) is str for name in arguments.get("names", ()))
