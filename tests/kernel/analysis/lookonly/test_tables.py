from contextlib import suppress

import pytest

from jupyter_agent.core.effects import ONLY_LOOKS, Effect
from tests.kernel.analysis.lookonly.fuzzing import OwnFuzzer
from tests.kernel.analysis.lookonly.world import scripts


def table(name):
    return pytest.mark.parametrize("conversation", scripts(name), ids=lambda text: text[-60:])


@table("looks.txt")
def test_reading_script_passes_and_really_changes_nothing(world, conversation):
    source = world.last_of(conversation)
    verdict = world.judge(source)
    assert verdict.why == ""
    assert (verdict.looks_only, verdict.effects, verdict.overwrites) == (True, ONLY_LOOKS, ())
    before = set(world.namespace) | {"__builtins__", "__warningregistry__"}
    world.run(source)
    assert world.changes() == []
    assert set(world.namespace) - before <= verdict.binds


@table("in_memory.txt")
def test_change_to_plain_data_asks_and_names_what_it_really_changes(world, conversation):
    source = world.last_of(conversation)
    verdict = world.judge(source)
    assert (verdict.looks_only, verdict.in_memory) == (False, True), verdict.why
    assert verdict.effects == {Effect.MEMORY}
    world.run(source)
    assert world.changes()
    assert set(world.changes()) <= set(verdict.overwrites)


@table("indirect.txt")
def test_change_by_a_roundabout_way_asks(world, conversation):
    source = world.last_of(conversation)
    verdict = world.judge(source)
    assert not verdict.looks_only
    assert "could not be checked" not in verdict.why
    with suppress(Exception):  # some fail once the damage is done
        world.run(source)
    assert world.changes()


@table("own.txt")
def test_change_to_the_agents_own_variable_passes_and_is_undone(
    tmp_path, monkeypatch, conversation
):
    monkeypatch.chdir(tmp_path)
    fuzzer = OwnFuzzer(seed=0)
    fuzzer.attempt(conversation)
    fuzzer.world.close()
    assert (fuzzer.tally["changing"], fuzzer.holes, fuzzer.admitted) == (1, [], [])


@table("asks.txt")
def test_script_that_cannot_be_vouched_for_asks_whatever_is_granted(world, conversation):
    verdict = world.judge(world.last_of(conversation))
    assert (verdict.looks_only, verdict.in_memory) == (False, False)
    assert verdict.why
    assert "could not be checked" not in verdict.why
    assert Effect.MEMORY in verdict.effects
    assert world.changes() == []
