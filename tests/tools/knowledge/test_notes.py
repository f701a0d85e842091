import pytest

from jupyter_agent.core.errors import AgentError
from jupyter_agent.core.turn import Outcome


def test_a_project_note_needs_no_card_is_kept_once_and_can_be_undone(study):
    file = study.plant(".agent/notes.md", "- By hand")
    for _ in range(2):
        assert study.call("notes", text="Amounts are\nin cents").outcome is Outcome.OK
    assert file.read_text() == "- By hand\n- Amounts are in cents\n" and not study.cards
    assert "Amounts are in cents" in study.told("notes")
    assert study.call("notes").text == "- By hand\n- Amounts are in cents"
    study.undo()
    assert file.read_text() == "- By hand"


def test_a_personal_note_asks_and_reaches_another_workspace(study, tmp_path):
    study.answers = ["deny"]
    assert study.call("notes", text="Likes polars", scope="personal").outcome is Outcome.DENIED
    assert study.told("notes") == ""
    study.call("notes", text="Likes polars", scope="personal")
    assert (
        study.cards[-1].body == "- Likes polars\n"
        and "all your notebooks" in study.cards[-1].notes[0]
    )
    study.context.workspace = tmp_path
    assert study.told("notes") == "Personal notes:\n- Likes polars"


def test_a_read_only_mode_reads_notes_freely_and_asks_before_writing(study):
    study.set(mode="discuss")
    study.answers = ["deny"]
    assert study.call("notes").text == "There are no project notes." and not study.cards
    assert study.call("notes", text="x").outcome is Outcome.DENIED
    assert not (study.root / ".agent").exists()


def test_a_note_that_would_land_in_the_guidance_asks(study):
    (study.root / ".agent").mkdir()
    (study.root / ".agent/notes.md").symlink_to(study.plant("AGENTS.md", "Rules.\n"))
    study.answers = ["deny"]
    assert study.call("notes", text="New rule").outcome is Outcome.DENIED


def test_notes_are_withheld_under_schema(study):
    study.plant(".agent/notes.md", "- Ann earns 91,000\n")
    study.set(share="schema")
    assert study.told("notes") == "" and study.call("notes").outcome is Outcome.REFUSED


def test_notes_hold_no_key_and_the_newest_are_sent(study):
    study.context.secrets.add(["correct-horse"])
    file = study.plant(".agent/notes.md", "".join(f"- fact {n}\n" for n in range(2000)))
    study.call("notes", text="The password is correct-horse")
    assert "correct-horse" not in file.read_text()
    told = study.told("notes", budget=800)
    assert len(told) < 500 and "left out.]\n- fact" in told and told.endswith("is [redacted]")
    assert "at most 2,000" in study.call("notes", text="x" * 2001).text


def test_the_command_adds_edits_and_removes_and_spares_other_lines(study):
    file = study.plant(".agent/notes.md", b"# Caf\xe9\r\n\r\n- old\r\n")
    study.type("/notes add <b>second</b>")
    assert "Line 3 was: - old" in study.type("/notes edit 3 new")
    study.type("/notes Personal add mine")
    shown = study.type("/notes")
    assert "  3  - new\n  4  - <b>second</b>\n```" in shown and "  1  - mine" in shown
    study.type("/notes project remove 4")
    assert file.read_bytes() == b"# Caf\xe9\r\n\r\n- new\n"
    assert study.context.journal.count(study.turn.id) == 0  # the user's edit is no part of a turn


@pytest.mark.parametrize("argument", ["remove 0", "remove 2", "edit 1", "add", "wipe", "remove x"])
def test_a_bad_notes_command_loses_nothing(study, argument):
    file = study.plant(".agent/notes.md", "- one\n")
    with pytest.raises(AgentError, match="/notes"):
        study.type(f"/notes {argument}")
    assert file.read_text() == "- one\n"
