import copy
import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jupyter_agent.core.secrets import Secrets
from jupyter_agent.core.turn import Step
from jupyter_agent.memory.record import Damaged, code_only, decode, encode
from jupyter_agent.memory.saved import SavedNotebook
from jupyter_agent.memory.store import History
from jupyter_agent.memory.trust import Signer
from jupyter_agent.ui.transcript import as_markdown
from tests.memory.samples import VERSION_1, follows_schema, load, ran, stored, turn

JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner),
    max_leaves=5,
)


def full_turn():
    first = ran("a = 1\nprint(a)\n", "1", said="Looking.", reads={"df": "DataFrame 3×1 #ab"})
    second = ran("b = 2", parent=first.id, restored=False, cell="c9", schema_result="int")
    return turn("total?", first, second, origin="c1", time=17.5, reason="Capped.", share="schema")


def test_a_turn_comes_back_as_it_was_stored():
    original = full_turn()
    record = json.loads(json.dumps(encode(original)))
    assert record["steps"][0]["arguments"]["source"] == ["a = 1\n", "print(a)\n"]
    assert decode(record) == original
    assert follows_schema(stored(record, code_only(record)))


@given(st.text())
def test_any_source_survives_being_cut_into_lines(source):
    assert decode(encode(turn("p", ran(source)))).steps[0].arguments == {"source": source}


def test_keys_are_in_a_stable_order():
    record = encode(full_turn())
    assert json.dumps(record) == json.dumps(record, sort_keys=True)


def test_a_turn_takes_at_most_4_kb_beyond_its_code_and_answer():
    steps = [ran("", "0.123 " * 5000, reads={"df": "DataFrame 344×8 #ab12cd34"}) for _ in range(4)]
    steps[0].said = "Let me look at the data first. " * 50
    record = encode(turn("which region grew fastest?", *steps, answer="", signature="f" * 64))
    assert len(json.dumps(stored(record), indent=1).encode()) < 4096


def test_a_secret_is_masked_before_a_result_is_shortened():
    (secrets := Secrets()).add([secret := "s3cr3t-" + "z" * 40])
    step = ran(f"key = {secret!r}", "x" * 915 + secret + "x" * 9000, said=secret)
    text = json.dumps(encode(turn(f"use {secret}", step, answer=secret), secrets.scrub))
    assert "s3cr3t" not in text


def test_arguments_that_json_cannot_carry_are_stored_by_their_type():
    loop = []
    loop.append(loop)
    arguments = {"a": float("nan"), "b": object(), "c": "\ud800", "d": 1.0, "e": loop}
    record = encode(turn("p", Step("mine", arguments)))
    kept = json.loads(json.dumps(record, allow_nan=False, ensure_ascii=False).encode())
    assert list(decode(kept).steps[0].arguments.values())[:4] == ["<float>", "<object>", "?", 1]


@pytest.fixture(scope="module")
def signer(tmp_path_factory):
    return Signer(tmp_path_factory.mktemp("data"))


def places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places(value[key], (*path, key))


RECORD = encode(replace(full_turn(), id="t1")) | {"builds": 1, "cleared": False}


@settings(max_examples=400)
@given(st.sampled_from(list(places(RECORD))[1:]), JSON, st.booleans())
def test_the_reader_accepts_what_the_schema_accepts_and_never_crashes(signer, path, value, delete):
    record = inner = copy.deepcopy(RECORD)
    for key in path[:-1]:
        inner = inner[key]
    if delete:
        del inner[path[-1]]
    else:
        inner[path[-1]] = value
    (history := History()).merge(stored(record))
    assert follows_schema(stored(record)) == (not history.problems)
    for kept in history.turns():
        assert not signer.trusts(history.record(kept.id))
        assert decode(encode(kept)).prompt == kept.prompt
    assert as_markdown(history.turns()).startswith("# Conversation")


def test_arguments_that_nest_without_end_are_damage():
    record, nested = encode(full_turn()), []
    for _ in range(500):
        nested = [nested]
    record["steps"][0]["arguments"]["x"] = nested
    with pytest.raises(Damaged, match="nest too deeply"):
        decode(record)


@pytest.mark.parametrize("value", ["\ud800", float("nan")])
def test_what_no_kernel_message_could_carry_is_damage(value):
    with pytest.raises(Damaged, match="JSON cannot carry"):
        decode(RECORD | {"unknown": value})


def test_the_version_1_notebook_is_still_read():
    assert follows_schema(load(VERSION_1)["metadata"]["jupyter_agent"])
    history = SavedNotebook.read(VERSION_1).history()
    assert not history.problems
    assert [(t.prompt, t.answer) for t in history.turns()] == [
        ("drop the outlier", "Dropped 100; 3 values are left."),
        ("what is the total?", "The total is 6."),
    ]
    assert history.turns()[1].steps[0].arguments == {"source": "total = sum(xs)\nprint(total)"}
