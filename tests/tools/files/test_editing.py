import errno
import importlib
import os
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jupyter_agent.core.events import FileChanged
from jupyter_agent.core.turn import Turn
from jupyter_agent.files import paths, writing
from jupyter_agent.tools.files.replacing import diff

CLASS = """class A:
    @cached
    def f(self, x: dict = {1: 2}):  # why
        return 1

    def g(self): return 2
"""


@pytest.fixture
def free(bench):
    bench.set(approve="all")
    return bench


def test_an_edit_to_code_shows_its_diff_and_waits_for_approval(bench):
    bench.plant({"a.py": "x = 1\ny = 2\n"})
    bench.call("edit_code", "deny", file="a.py", old_text="y = 2", new_text="y = 3")
    assert bench.cards[0].body.endswith("@@ -1,2 +1,2 @@\n x = 1\n-y = 2\n+y = 3")
    assert bench.text("a.py") == "x = 1\ny = 2\n"
    result = bench.call("edit_code", "once", file="a.py", old_text="y = 2", new_text="y = 3")
    assert result.text == "Edited a.py: +1 -1 lines."
    assert FileChanged(bench.root / "a.py") in bench.events


@pytest.mark.parametrize(
    ("before", "after"),
    [(b"a\r\nb\r\nc", b"a\r\n1\r\n2\r\nc"), (b"a\rb\rc\r", b"a\r1\r2\rc\r"),
     (b"\xef\xbb\xbfa\nb\ncaf\xe9\r\n", b"\xef\xbb\xbfa\n1\n2\ncaf\xe9\r\n")],
)  # fmt: skip
def test_an_edit_keeps_line_ends_permissions_and_every_other_byte(bench, before, after):
    bench.plant({"a.txt": before})
    (bench.root / "a.txt").chmod(0o640)
    bench.call("edit_code", file="a.txt", old_text="a\nb", new_text="a\n1\n2")
    assert (bench.root / "a.txt").read_bytes() == after
    assert (bench.root / "a.txt").stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    ("old", "told"),
    [("total = sum(row.prices)", "41\t    total = sum(row.price)"), ("pass", "lines 1 and 2"),
     ("", "is empty"), ("zzzzzzzz", "Read the file again")],
)  # fmt: skip
def test_a_miss_fails_before_any_card_and_says_what_to_do(bench, old, told):
    bench.plant({"a.py": "pass\n" * 40 + "    total = sum(row.price)\n" + "pass\n" * 40})
    result = bench.call("edit_code", file="a.py", old_text=old, new_text="x")
    assert result.outcome == "error" and told in result.text
    assert result.schema_text is None


def test_several_edits_are_made_all_or_none(bench):
    bench.plant({"a.txt": "one two"})
    edits = [{"old_text": "one", "new_text": "1"}, {"old_text": "1 two", "new_text": "1 2"}]
    failing = [*edits, {"old_text": "three", "new_text": "3"}]
    assert "Edit 3 failed" in bench.call("multi_edit", file="a.txt", edits=failing).text
    assert bench.text("a.txt") == "one two"
    bench.call("multi_edit", file="a.txt", edits=edits)
    assert bench.text("a.txt") == "1 2"


@pytest.mark.parametrize(
    ("name", "replacement", "old", "new"),
    [
        ("f", "y = 2\nreturn y", "return 1", "y = 2\n        return y"),
        ("A.f", "\n    if x:\n        return 3\n", "return 1", "if x:\n            return 3"),
        ("f", "def f(self):\n    return 3", "f(self, x: dict = {1: 2}):  # why\n        return 1",
         "f(self):\n        return 3"),
        ("g", "return 3", " return 2", "\n        return 3"),
        ("g", "@new\ndef h(self):\n    pass", "def g(self): return 2",
         "@new\n    def h(self):\n        pass"),
        ("f", '"""Doc.\n\nMore.\n"""\nreturn """a\n b"""', "return 1",
         '"""Doc.\n\n        More.\n        """\n        return """a\n b"""'),
        ("f", "def inner():\n    pass\nreturn inner", "return 1",
         "def inner():\n            pass\n        return inner"),
    ],
)  # fmt: skip
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_function_is_replaced_at_its_own_indentation(free, end, name, replacement, old, new):
    free.plant({"a.py": CLASS.replace("\n", end)})
    free.call("edit_function", file="a.py", function_name=name, replacement_body=replacement)
    assert free.text("a.py") == CLASS.replace(old, new).replace("\n", end)


@pytest.mark.parametrize(
    ("name", "replacement", "told"),
    [("f", "return (", "not valid Python"), ("A", "pass", "is a class"), ("f", "# no", "no code"),
     ("g", "pass", "A.g (line 6), B.g (line 8)")],
)  # fmt: skip
def test_a_function_edit_that_cannot_be_right_is_not_made(free, name, replacement, told):
    free.plant({"a.py": CLASS + "class B:\n    def g(self): pass\n"})
    result = free.call(
        "edit_function", file="a.py", function_name=name, replacement_body=replacement
    )
    assert result.outcome == "error" and told in result.text


@pytest.mark.parametrize(("line", "after"), [(0, "x\na\nb"), (1, "a\nx\nb"), (2, "a\nb\nx\n")])
def test_lines_are_inserted_after_a_line(bench, line, after):
    bench.plant({"a.txt": "a\nb"})
    bench.call("insert_lines", file="a.txt", line=line, text="x")
    assert bench.text("a.txt") == after


def test_a_new_file_shows_whole_and_a_replaced_one_as_a_diff(bench):
    bench.call("create_file", "once", path="p/q/a.py", content="x = 1\r\n")
    result = bench.call("create_file", "once", path="p/q/a.py", content="x = (\n")
    assert [card.language for card in bench.cards] == ["python", "diff"]
    assert bench.text("p/q/a.py") == "x = (\r\n"
    assert "syntax error at line 1" in result.text and "x = (" not in result.schema_text


def test_a_masked_key_is_not_written_over_the_real_one(bench):
    bench.plant({"a.txt": f"key sk-{'a' * 30}\n"})
    masked = bench.call("read_whole", file="a.txt").output
    assert (
        bench.call("create_file", "once", path="a.txt", content=masked + "more").outcome == "error"
    )
    assert "sk-aaa" in bench.text("a.txt")


def test_a_full_disk_leaves_the_old_file_and_no_litter(bench, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    bench.plant({"a.txt": "old"})
    bench.set(approve="all")
    monkeypatch.setattr(os, "fsync", full)
    for name in ("a.txt", "new/b.txt"):
        assert "No space left" in bench.call("create_file", path=name, content="new").text
    assert [(p.name, p.read_text()) for p in bench.root.iterdir()] == [("a.txt", "old")]
    assert bench.undo().restored == ()


def test_a_read_only_file_is_left_alone(bench):
    bench.plant({"a.txt": "old"})
    (bench.root / "a.txt").chmod(0o444)
    assert "read-only" in bench.call("create_file", "once", path="a.txt", content="new").text


def test_deleting_asks_takes_no_full_folder_and_is_undone(bench):
    bench.plant({"s/a.sh": "kept", "b.txt": "b"})
    (bench.root / "s/a.sh").chmod(0o755)
    (bench.root / "link").symlink_to("b.txt")
    assert "not empty" in bench.call("delete_file", path="s").text
    assert bench.call("delete_file", path=".").outcome == "refused"
    for name in ("s/a.sh", "s", "link"):
        bench.call("delete_file", "once", path=name)
    assert [path.name for path in bench.root.iterdir()] == ["b.txt"]
    assert bench.undo().restored == ("link", "s", "s/a.sh")
    assert bench.text("s/a.sh") == "kept" and os.access(bench.root / "s/a.sh", os.X_OK)
    assert (bench.root / "link").is_symlink()


def test_undo_takes_back_several_writes_and_their_folders(bench):
    bench.plant({"a.txt": "0"})
    bench.call("create_file", "once", path="a.txt", content="new")
    for content in "123":
        bench.call("create_file", path="a.txt", content=content)
        bench.call("create_file", path="p/q/b.txt", content=content)
    assert bench.context.journal.touched(bench.turn.id) == ()
    assert bench.undo().left == ()
    assert [(p.name, p.read_text()) for p in bench.root.iterdir()] == [("a.txt", "0")]


def test_undo_leaves_and_names_what_the_user_changed_since(bench):
    bench.call("create_file", path="a.txt", content="1")
    bench.plant({"a.txt": "mine"})
    bench.call("edit_code", file="a.txt", old_text="mine", new_text="mine and more")
    assert bench.context.journal.touched(bench.turn.id) == ("a.txt",)
    assert bench.undo().left == ("a.txt (changed since)",)
    assert bench.text("a.txt") == "mine"


def test_a_later_turns_write_counts_as_touching_the_file(bench):
    bench.call("create_file", path="a.txt", content="1")
    first, bench.turn = bench.turn, Turn("Again.")
    bench.call("create_file", path="a.txt", content="2")
    assert bench.context.journal.touched(first.id) == ("a.txt",)
    bench.undo()
    assert bench.context.journal.touched(first.id) == ()


def test_replacing_a_file_too_large_to_keep_asks_and_is_not_claimed_as_undone(bench):
    bench.plant({"a.csv": ""})
    os.truncate(bench.root / "a.csv", paths.LARGEST_KEPT + 1)
    bench.call("create_file", "once", path="a.csv", content="1")
    assert "too large" in bench.cards[0].notes[-1]
    assert bench.undo().left == ("a.csv (it was too large to keep)",)


def test_an_adopted_file_is_moved_into_place_with_usual_permissions(bench, tmp_path):
    bench.plant({"usual": ""})
    (tmp_path / "part").write_text("streamed")
    (tmp_path / "part").chmod(0o600)
    target = bench.root / "new/a.csv"
    bench.during_turn(lambda: writing.adopt_file(bench.context, tmp_path / "part", target))
    assert target.read_text() == "streamed" and not (tmp_path / "part").exists()
    assert target.stat().st_mode == (bench.root / "usual").stat().st_mode
    assert bench.undo().restored == ("new/a.csv",)


def test_an_imported_module_follows_its_edits_and_their_undo(free, monkeypatch):
    free.plant({"cleaning_steps.py": "def rate():\n    return 1\n"})
    monkeypatch.syspath_prepend(free.root)
    monkeypatch.setitem(sys.modules, "cleaning_steps", importlib.import_module("cleaning_steps"))
    rate = sys.modules["cleaning_steps"].rate
    for old, new in ("12", "23"):
        result = free.call("edit_code", file="cleaning_steps.py", old_text=old, new_text=new)
        assert rate() == int(new) and result.receipts == ("Reloaded cleaning_steps.",)
    result = free.call("edit_code", file="cleaning_steps.py", old_text="3", new_text="4\n1 / 0")
    assert "keeps the old version. ZeroDivisionError" in result.text
    assert sys.modules["cleaning_steps"].rate() == 3
    free.undo()
    assert rate() == 1


LINES = st.lists(st.sampled_from(["a\n", "b\n", "c\n", "-d\n", "\n"]), max_size=40)


@given(LINES, LINES)
def test_a_diff_holds_the_whole_change(before, after):
    patched, position = [], 0
    for line in diff("".join(before), "".join(after), "f").split("\n")[2:]:
        if line.startswith("@@"):
            start = int(line[4:].partition(",")[0]) - 1
            patched, position = patched + before[position:start], start
        else:
            patched += [] if line[0] == "-" else [f"{line[1:]}\n"]
            position += line[0] != "+"
    assert patched + before[position:] == after


@pytest.mark.parametrize("name", ["report.pdf", "book.XLSX"])
def test_text_is_not_saved_under_the_name_of_a_binary_format(bench, name):
    assert "create_document" in bench.call("create_file", path=name, content="# Report").text
    assert not (bench.root / name).exists()


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8-sig", "utf-16"])
def test_a_file_is_read_searched_and_edited_in_its_own_encoding(bench, encoding):
    bench.plant({"a.txt": "café old\n".encode(encoding)})
    assert bench.call("read_code", file="a.txt").text == "1\tcafé old"
    assert "café old" in bench.call("search_code", pattern="é").text
    bench.call("edit_code", file="a.txt", old_text="é old", new_text="é ü")
    assert (bench.root / "a.txt").read_bytes() == "café ü\n".encode(encoding)


def test_a_letter_that_the_encoding_lacks_is_refused(bench):
    bench.plant({"a.txt": (saved := "café old\n".encode("cp1252"))})
    assert "as cp1252" in bench.call("edit_code", file="a.txt", old_text="old", new_text="ж").text
    assert (bench.root / "a.txt").read_bytes() == saved


def test_bytecode_does_not_keep_an_undone_folder(bench):
    bench.call("create_file", "once", path="lib/a.py", content="x = 1\n")
    bench.plant({"lib/__pycache__/a.cpython-311.pyc": b""})
    bench.undo()
    assert not (bench.root / "lib").exists()
