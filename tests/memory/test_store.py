import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jupyter_agent.memory import store
from jupyter_agent.memory.record import encode, tombstone
from jupyter_agent.memory.store import History
from tests.memory.samples import ran, stored, turn


def version(name, revision, cleared=False):
    if cleared:
        return tombstone(name, revision)
    return encode(turn(f"{name}{revision}", id=name, revision=revision, time=ord(name)))


def merged(*records):
    history = History()
    for record in records:
        history.merge(stored(record))
    return history


def prompts(history):
    return [each.prompt for each in history.turns()]


VERSIONS = st.builds(version, st.sampled_from("abc"), st.integers(1, 3), st.booleans())


@given(st.lists(VERSIONS, max_size=10), st.randoms())
def test_merging_gives_the_same_in_any_order_and_any_number_of_times(records, random):
    shuffled = random.sample(records * 2, len(records) * 2)
    assert merged(*shuffled).stored() == merged(*records).stored()


def test_the_highest_revision_wins_and_a_tombstone_wins_a_tie():
    history = merged(version("a", 2), version("a", 1), version("b", 1, True), version("b", 1))
    assert prompts(history) == ["a2"]
    history.merge(stored(version("b", 2)))
    assert prompts(history) == ["a2", "b2"]


def test_a_removed_turn_stays_removed_but_a_forgotten_one_can_return():
    history = merged(version("a", 1), version("b", 1))
    history.remove("a")
    history.forget(["b"])
    history.merge(stored(version("a", 1), version("b", 1)))
    assert prompts(history) == ["b1"]


def test_only_what_is_unacknowledged_is_sent_until_a_reload_loses_it():
    history = merged(version("a", 1))
    assert history.pending() is None
    history.put(turn("new", id="n"))
    assert [record["id"] for record in history.pending()["turns"]] == ["n"]
    history.acknowledge({"n": 1})
    assert history.pending() is None
    history.acknowledge({"a": 1}, complete=True)
    assert [record["id"] for record in history.pending()["turns"]] == ["n"]


def test_an_echo_from_the_page_leaves_this_kernels_whole_results():
    history = History()
    history.put(turn("p", ran("x", "long " * 2000)))
    history.merge(json.loads(json.dumps(history.stored())))
    assert len(history.turns()[0].steps[0].result) == 10_000


def test_a_private_turn_is_remembered_and_never_stored():
    history = History()
    history.put(private := turn("p"), private=True)
    assert (history.turns(), history.pending()) == ([private], None)
    history.remove(private.id)
    assert history.stored()["turns"] == []


def test_a_notebook_can_tighten_share_and_never_loosen_it():
    history = History()
    history.merge(stored() | {"share": "schema"})
    history.merge(stored() | {"share": "values"})
    assert history.share == history.stored()["share"] == "schema"


@pytest.mark.parametrize(
    ("metadata", "problem"),
    [
        ({"version": 2, "turns": []}, "version 2"),
        ({"version": 1, "turns": {}}, "damaged"),
        ({"version": True, "turns": []}, "damaged"),
        ({"turns": []}, "damaged"),
        ("text", "damaged"),
        ([], "damaged"),
    ],
)
def test_unreadable_metadata_is_reported_and_never_written_over(metadata, problem):
    history = History()
    history.merge(metadata)
    history.put(turn("still works"))
    assert problem in history.problems[0]
    assert (prompts(history), history.pending()) == (["still works"], None)


def test_past_the_limit_the_oldest_results_go_and_nothing_else(monkeypatch):
    monkeypatch.setattr(store, "SIZE_LIMIT", 20_000)
    history = History()
    for number in range(20):
        history.put(turn(f"p{number}", ran(f"x = {number}", "r" * 1300), time=number))
    records = history.stored()["turns"]
    assert sum(len(json.dumps(record)) for record in records) <= 20_000
    has_result = ["result" in record["steps"][0] for record in records]
    assert has_result == sorted(has_result) and has_result[-1] and not has_result[0]
    assert [(r["prompt"], r["steps"][0]["arguments"]["source"], r["answer"]) for r in records] == [
        (f"p{number}", [f"x = {number}"], "It is 6.") for number in range(20)
    ]
    assert records[0]["revision"] == 2
    assert history.turns()[0].steps[0].result == "r" * 1300
