import pytest

from jupyter_agent.core.notebook import Cell
from jupyter_agent.core.turn import SIDEBAR
from jupyter_agent.memory.placement import Placement, asks
from jupyter_agent.memory.store import History
from tests.memory.samples import turn

CELLS = [Cell(name, "code", f"%agent {name}?") for name in "abc"]


def placed(*turns, cells=CELLS):
    history = History()
    for time, each in enumerate(turns):
        each.time = time
        history.put(each)
    return Placement(history, lambda: cells)


def context(placement, prompt, origin):
    return [each.prompt for each in placement.context_for(turn(prompt, origin=origin))]


def test_a_cell_sees_neither_cells_below_nor_deleted_ones():
    placement = placed(
        turn("c?", origin="c"), turn("a?", origin="a"), turn("gone?", origin="gone"),
        turn("chat", origin=SIDEBAR),
    )  # fmt: skip
    assert context(placement, "b?", "b") == context(placement, "b?", None) == ["a?", "chat"]
    assert context(placement, "a?", SIDEBAR) == context(placement, "new", "unsaved")
    assert context(placement, "a?", SIDEBAR) == ["c?", "a?", "chat"]


def test_turns_find_their_cells_by_prompt_where_ids_were_not_saved():
    placement = placed(turn("a?", origin="old1"), turn("c?", origin="old3"))
    assert context(placement, "b?", "b") == ["a?"]
    assert [each.origin for each in placement.adopt("c", ["c?"])] == ["old3"]


def test_a_cell_never_adopts_the_turn_of_another_or_of_the_sidebar():
    assert placed(turn("a?", origin="a"), turn("a?", origin=SIDEBAR)).adopt("b", ["a?"]) == []


def test_without_ids_turns_are_adopted_in_the_order_of_their_cells_once_each():
    placement = placed(turn("again", origin="c"), turn("again", origin="a"))
    adopted = [[each.origin for each in placement.adopt(None, ["again"])] for _ in range(3)]
    assert adopted == [["a"], ["c"], []]


@pytest.mark.parametrize(
    ("source", "prompt", "found"),
    [
        ("x = 1\n%agent plot it", "plot it", True),
        ("%agent --mode plan plot it", "plot it", True),
        ("%%agent --fresh\nplot\nit\n", "plot\nit", True),
        ("turn = ask('plot it')", "plot it", True),
        ("%agent now plot it", "plot it", False),
        ("%agent plot it by year", "plot it", False),
        ("# plot it", "plot it", False),
    ],
)
def test_a_cell_asks_a_prompt_only_if_it_holds_it_whole(source, prompt, found):
    assert asks(source, prompt) is found


def test_turns_follow_their_prompts_when_nbstripout_numbers_the_cells_anew():
    sources = ["x = 1", "%agent a?", "%agent b?", "%agent c?", "%agent edited", "%agent a?"]
    placement = placed(
        turn("a?", origin="0"), turn("b?", origin="1"), turn("first", origin="own-id"),
        turn("c?", origin="own-id"), turn("before", origin="4"), turn("a?", origin="5"),
        cells=[Cell(str(number), "code", source) for number, source in enumerate(sources)],
    )  # fmt: skip
    held = [[(t.prompt, t.origin) for t in placement.in_cell(cell)] for cell in "012345"]
    assert held == [
        [], [("a?", "1")], [("b?", "2")], [("first", "3"), ("c?", "3")], [("before", "4")],
        [("a?", "5")],
    ]  # fmt: skip
