import json
import time
from contextlib import suppress
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jupyter_agent.core.errors import AgentError
from jupyter_agent.tools.knowledge.times import due_time, split_request

NOW = datetime(2031, 1, 15, 14, 0)  # a Wednesday


@pytest.mark.parametrize(
    ("when", "due"),
    [
        ("in 20 minutes", "15 14:20"), ("20m", "15 14:20"), ("1h30m", "15 15:30"),
        ("In 1 Hour and 5 mins", "15 15:05"), ("in 1,5 hours", "15 15:30"),
        ("in half an hour", "15 14:30"), ("in a week", "22 14:00"), ("15:30", "15 15:30"),
        ("at 15.30", "15 15:30"), ("3 PM", "15 15:00"), ("at 9", "16 09:00"), ("12am", "16 00:00"),
        ("tomorrow", "16 09:00"), ("tomorrow at 12pm", "16 12:00"), ("8:15am friday", "17 08:15"),
        ("on Wednesday", "22 09:00"), ("2031-01-31 10:00", "31 10:00"),
        ("2031-01-31T10:00:00", "31 10:00"), ("at 5 p.m.", "15 17:00"), ("03:30", "16 03:30"),
        ("tomorrow at noon", "16 12:00"), ("Friday, 3pm", "17 15:00"), ("in 5 mins.", "15 14:05"),
    ],
)  # fmt: skip
def test_times_are_read_as_people_say_them(when, due):
    assert f"{due_time(when, NOW):%Y-%m-%d %H:%M}" == f"2031-01-{due}"


def test_a_time_zone_is_respected():
    assert due_time("2031-01-31T10:00+02:00", NOW).astimezone(UTC).hour == 8


@pytest.mark.parametrize(
    ("when", "cause"),
    [
        ("soon", "Cannot tell"), ("01/02/2031", "Cannot tell"), ("10", "Cannot tell"),
        ("in 3 months", "Cannot tell"), ("-5m", "Cannot tell"), ("1m" * 5000, "Cannot tell"),
        ("25:00", "no such time"), ("13pm", "no such time"), ("2031-02-30", "no such time"),
        ("today 9am", "has passed"), ("2020-01-01", "has passed"), ("999999999 weeks", "ten years"),
        ("at 3", "3am or 3pm"), ("tomorrow 4:30", "4am or 4pm"),
    ],
    ids=lambda text: text[:20],
)  # fmt: skip
def test_an_unclear_or_impossible_time_is_refused(when, cause):
    with pytest.raises(AgentError, match=cause):
        due_time(when, NOW)


@pytest.mark.parametrize(
    ("typed", "parts"),
    [
        ("in 1 second stretch", ("in 1 second", "stretch")),
        ("me in 5 minutes to check 3 models", ("in 5 minutes", "check 3 models")),
        ("me to call Ann tomorrow at 9", ("tomorrow at 9", "call Ann")),
        ("tomorrow 3 reports are due", ("tomorrow", "3 reports are due")),
        ("10m: tea", ("10m", "tea")),
        ("3pm: prepare for friday", ("3pm", "prepare for friday")),
        ("at 5 p.m. read tomorrow's plan", ("at 5 p.m.", "read tomorrow's plan")),
        ("stop the 2h job in 10 min", ("in 10 min", "stop the 2h job")),
    ],
)
def test_the_time_may_come_first_or_last(typed, parts):
    assert split_request(typed, NOW) == parts


@pytest.mark.parametrize(
    "typed",
    [
        "at 3pm call Ann tomorrow", "tomorrow call Ann at 3pm", "send it on fri 3pm",
        "call Bob Jan 5 at 3pm", "pay on 01/02 at 3pm", "report next friday", "3pm UTC call",
        "tomorrow evening call", "in 2 days at 3pm call", "stand up every day at 9am",
    ],
)  # fmt: skip
def test_a_time_that_is_only_half_understood_is_refused(typed):
    with pytest.raises(AgentError, match="part of the time"):
        split_request(typed, NOW)


WORDS = "in at a 0 5 12 99 1.5 : . m pm hours tomorrow friday 0001-01-01 9999-12-31 t z +99:00 ²"


@given(st.lists(st.sampled_from([*WORDS.split(), " ", " ", " "]), max_size=9).map("".join))
def test_any_wording_gives_a_future_time_or_a_plain_error(typed):
    with suppress(AgentError):
        assert due_time(split_request(typed, NOW)[0], NOW) >= NOW


def leave_overdue(study, text):
    study.plant(
        study.context.data_folder / "reminders/a.json", json.dumps({"text": text, "due": 9e8})
    )


def test_the_page_gets_reminders_at_the_start_and_can_snooze_and_dismiss(study, open_study):
    leave_overdue(study, "stretch")
    study.plant(study.context.data_folder / "reminders/b.json", '{"text": "x", "due": NaN}')
    study.plant(study.context.data_folder / "reminders/c.json", "[")
    later = open_study()
    later.page.live = True
    later.take_turn()
    assert later.page.reminders == [("a", "stretch", 9e8)] and not later.notices
    before = time.time()
    later.page.on_action("a", "snooze")
    assert before + 600 <= later.page.reminders[0].due <= time.time() + 600
    later.page.on_action("../reminders/a", "dismiss")
    assert later.page.reminders
    later.page.on_action("a", "dismiss")
    assert later.page.reminders == open_study().page.reminders == []


def test_without_the_extension_it_shows_once_at_the_next_attended_turn(study):
    leave_overdue(study, "stretch")
    study.type("/remind in 1 hour not yet")
    study.present = False
    study.take_turn()
    assert study.notices == []
    study.present = True
    study.take_turn()
    study.take_turn()
    assert len(study.notices) == 1 and study.notices[0].endswith("): stretch")


def test_the_tool_sets_one_with_no_card_and_undo_takes_it_back(study):
    assert study.call("remind", text="check the fit", when="in 2 hours").text.startswith("Set for")
    assert [one.text for one in study.page.reminders] == ["check the fit"] and not study.cards
    study.undo()
    assert study.page.reminders == []


def test_the_command_lists_in_order_and_dismisses_by_number(study):
    study.type("/remind in 2 hours *second*")
    study.type("/remind in 1 hour first")
    first, second = study.type("/remind").splitlines()
    assert first.endswith(": first") and second.endswith(r": \*second\*")
    assert "first" not in study.type("/remind dismiss 1")
    for bad, cause in [("dismiss 2", "no reminder 2"), ("tea", "time"), ("in 5m", "what the")]:
        with pytest.raises(AgentError, match=cause):
            study.type(f"/remind {bad}")
    assert len(study.page.reminders) == 1
