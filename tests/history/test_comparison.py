import pytest

from jupyter_agent.core.effects import Effect
from jupyter_agent.core.turn import Result
from jupyter_agent.history.comparison import Comparison
from jupyter_agent.memory.digest import digest
from tests.memory.samples import ran


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("<Model at 0x7f3a2c1d9e50>", "<Model at 0x000001F2A3B4C5D6>"),
        ("CPU times: user 3 ms\nWall time: 4.1 ms\n7", "CPU times: user 9 s\nWall time: 9 s\n7"),
        ("fit took 1.25 s", "fit took 980 ms"),
        ("/tmp/ipykernel_1/22.py:3: FutureWarning: old\n  df.f()\n7", "7\n"),
        ("a.py:3: Pandas4Warning: old\nSee the docs.\n  df.f()\n7\n  8", "7\n  8"),
        (" 50%|##  | 1/2 [00:01<00:01]\r100%|####| 2/2 [00:02<00:00, 1.0it/s]\n7", "7"),
        ("Date:   Mon, 01 Jan 2024   AIC: 3", "Date:   Tue, 02 Jan 2024   AIC: 3"),
        ("\x1b[31m7\x1b[0m\r\n", "7"),
    ],
)
def test_noise_is_no_difference(one, other):
    assert digest(one) == digest(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [("mean trip: 12.5 min", "mean trip: 14.5 min"), ("growth 50%", "growth 51%"), ("", "0")],
)
def test_a_value_that_resembles_noise_is_a_difference(one, other):
    assert digest(one) != digest(other)


def compared(*pairs):
    comparison = Comparison()
    for step, output, reads in pairs:
        comparison.add(step, Result("", output=output, reads=reads))
    return comparison


@pytest.mark.parametrize(
    ("then", "now", "output", "stale"),
    [
        ("#1", "#1", "same", False),
        ("#1", "#2", "same", True),
        ("#1", "#1", "other", False),
        ("#1 (sampled)", "#1 (sampled)", "same", False),
        ("#1 (sampled)", "#1 (sampled)", "other", True),
        ("#1 (sampled)", "#1 (sampled) #2", "same", False),
        ("#1 (sampled)", "#1 (sampled) #2", "other", True),
        ("#1 (sampled) #2", "#1 (sampled) #2", "other", False),
        ("#1 (sampled) #2", "#1 (sampled) #3", "same", True),
        ("?Connection", "?Connection", "same", False),
        ("?Connection", "?Connection", "other", True),
    ],
)
def test_stale_means_changed_data_or_a_difference_that_data_may_explain(then, now, output, stale):
    comparison = compared((ran("print(df)", "same", reads={"df": then}), output, {"df": now}))
    assert (bool(comparison.reason), bool(comparison.differing)) == (stale, output == "other")


def test_what_an_earlier_step_drew_at_random_is_not_an_input():
    draw, use = ran("sample = draw()"), ran("print(sample)", "1", reads={"sample": "#1"})
    comparison = compared((draw, "", {}), (use, "2", {"sample": "#2"}))
    assert comparison.differing and not comparison.reason


def test_other_output_from_the_network_is_stale():
    assert compared((ran("get()", "1", effects=frozenset({Effect.NETWORK})), "2", {})).reason
