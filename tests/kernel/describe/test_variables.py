import weakref

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jupyter_agent.core.hooks import Occasion
from jupyter_agent.core.turn import Turn
from jupyter_agent.kernel.describe import Labels, Variables


@pytest.fixture
def namespace():
    return {"np": np, "sales": pd.DataFrame({"price": [1.5, 2.5]}), "rate": 0.2, "tags": ["a"]}


def teller(namespace):
    source = Variables(lambda: dict(namespace), lambda name: False, Labels())

    def tell(prompt="go", fresh=False, budget=4000, share="values", preview=False):
        return source.describe(Occasion(Turn(prompt), fresh, budget, share, preview))

    return tell


@pytest.fixture
def tell(namespace):
    return teller(namespace)


def test_the_first_turn_gets_everything_with_data_first(tell):
    assert tell(fresh=True).splitlines() == [
        "Variables in the kernel:",
        "- sales: pandas DataFrame, 2 rows x 1 column",
        "  price (float64) 1.5 to 2.5; e.g. 1.5, 2.5",
        "- tags: list, 1 item: ['a']",
        "- rate: float = 0.2",
        "Imported: numpy as np",
    ]


def test_later_turns_get_only_what_is_new_changed_or_gone(tell, namespace):
    first = tell(fresh=True)
    assert tell() == ""
    assert tell(fresh=True) == first
    namespace["n"] = 1
    del namespace["rate"]
    assert tell() == "New or changed variables:\n- n: int = 1\nNo longer defined: rate"
    assert tell() == ""


@pytest.mark.parametrize(
    ("code", "name"),
    [
        ("sales['cost'] = 1", "sales"),
        ("sales.loc[0, 'price'] = 9", "sales"),
        ("sales.loc[2] = 4.0", "sales"),
        ("sales = sales.fillna(0)", "sales"),
        ("tags.append('b')", "tags"),
        ("rate = None; rate = float('0.3')", "rate"),
    ],
)
def test_a_change_is_noticed(tell, namespace, code, name):
    tell(fresh=True)
    exec(code, {}, namespace)
    assert [line.split(":")[0] for line in tell().splitlines() if line[0] == "-"] == [f"- {name}"]


def test_a_preview_is_not_remembered(tell, namespace):
    tell(fresh=True)
    namespace["n"] = 1
    assert tell(preview=True) == tell() != ""


def test_an_empty_kernel_is_said_to_be_empty():
    assert teller({})(fresh=True) == "The kernel has no variables yet."


def test_of_five_thousand_variables_the_mentioned_and_the_frames_come_first(tell, namespace):
    namespace |= {f"v{n}": n for n in range(5000)}
    text = tell("what is v17?", fresh=True, budget=2000)
    assert len(text) <= 2000
    assert text.splitlines()[1:3] == [
        "- v17: int = 17",
        "- sales: pandas DataFrame, 2 rows x 1 column",
    ]
    assert "Not described: " in text and " more" in text
    assert tell() == ""
    assert tell("and v18?") == "New or changed variables:\n- v18: int = 18"


def test_a_wide_frame_leaves_room_for_the_others(tell, namespace):
    namespace["genes"] = pd.DataFrame(np.zeros((2, 10_000)))
    text = tell(fresh=True, budget=2000)
    assert "10,000 columns" in text and "price (float64)" in text and "- rate" in text


FRAMES = [pd.DataFrame(np.zeros((1, width))).add_prefix("column ") for width in (0, 3, 40, 400)]


@given(
    st.dictionaries(st.from_regex(r"[a-z]{1,30}", fullmatch=True), st.sampled_from(range(6))),
    st.integers(400, 6000),
    st.sampled_from(["values", "schema"]),
)
def test_each_variable_is_described_named_or_counted_within_the_budget(chosen, budget, share):
    tell = teller({name: [*FRAMES, 1, "word " * 99][kind] for name, kind in chosen.items()})
    text = tell(fresh=True, budget=budget, share=share)
    assert len(text) <= budget
    accounted = sum(line.startswith("- ") for line in text.splitlines())
    if rest := text.partition("Not described: ")[2]:
        parts = rest.splitlines()[0].split(", ")
        accounted += sum(int(part.split()[1]) if part[0] == "…" else 1 for part in parts)
    assert accounted == len(chosen)
    assert tell(prompt="", budget=budget, share=share) == ""


def test_tightening_share_describes_everything_again_without_values(tell):
    tell(fresh=True)
    text = tell(share="schema")
    assert "price (float64)" in text and "1.5" not in text and "0.2" not in text


def test_a_deleted_frame_is_not_kept_alive(tell, namespace):
    tell(fresh=True, share="schema")
    frame = weakref.ref(namespace.pop("sales"))
    assert frame() is None
