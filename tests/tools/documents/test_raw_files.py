"""Several tables in a file, headers of several rows, pages, databases and folders."""

import csv
import random
import re
import sqlite3

import duckdb
import pandas as pd
import pytest

from tests.tools.documents.test_tables import listed, workbook


@pytest.fixture(params=["csv", "xlsx"])
def save(request, workspace):
    def save(rows):
        path = workspace / f"t.{request.param}"
        if request.param == "xlsx":
            workbook(path, [[None if cell == "" else cell for cell in row] for row in rows])
        else:
            with path.open("w", newline="") as file:
                csv.writer(file).writerows(rows)
        return path.name

    return save


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ([["", "A", "", "B", ""], ["day", "t", "h", "t", "h"]], "day|A t|A h|B t|B h"),
        ([["day", "Q1", "Q1", "Q2", "Q2"], ["", "n", "m", "n", "m"]], "day|Q1 n|Q1 m|Q2 n|Q2 m"),
        ([["day", "Q1", "", "Q2", ""], ["", "n", "m", "n", "m"]], "day|Q1 n|Q1 m|Q2 n|Q2 m"),
        (
            [["", 2023, "", 2024, ""], ["day", "n", "m", "n", "m"]],
            "day|2023 n|2023 m|2024 n|2024 m",
        ),
        (
            [["", "n", "n", "m", "m"], ["day", 2023, 2024, 2023, 2024]],
            "day|n 2023|n 2024|m 2023|m 2024",
        ),
        ([["", "n", "", "m", ""], ["day", 1, 2, 1, 2]], "day|n 1|n 2|m 1|m 2"),
        ([["", "A", "", "B", ""], ["day", "a", "b", "c", "d"]], "day|A a|A b|B c|B d"),
        ([["", "A", "", "", ""], ["day", "a", "b", "c", "d"]], "day|A a|A b|A c|A d"),
        ([["day", "A", "B", "C", "D"], ["", "t", "t", "h", "h"]], "day|A t|B t|C h|D h"),
        (
            [["Title"], [], ["", "A", "", "B", ""], ["day", "t", "h", "t", "h"]],
            "day|A t|A h|B t|B h",
        ),
    ],
)
def test_both_rows_of_a_header_are_in_the_names(save, load, header, names):
    frame, _ = load(save([*header, ["Mon", 1, 2, 3, 4], ["Tue", 9, 8, 7, 6]]))
    assert ("|".join(frame), frame.iloc[:, 1:].sum().tolist()) == (names, [10] * 4)


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
@pytest.mark.parametrize("index", [["area"], ["area", "shop"], ["month"]])
@pytest.mark.parametrize("values", [["units"], ["units", "sales"]])
def test_a_pivot_saved_by_pandas(workspace, load, suffix, index, values):
    long = pd.DataFrame({"area": [*"NNSS"], "shop": [*"aabb"], "month": [1, 1, 2, 2]})
    long = long.assign(year=[2023, 2024] * 2, units=[1, 2, 3, 4], sales=[5, 6, 7, 8])
    pivot = long.pivot_table(values, index, "year", aggfunc="sum", sort=False)
    (pivot.to_csv if suffix == "csv" else pivot.to_excel)(workspace / f"p.{suffix}")
    frame, _ = load(f"p.{suffix}")
    assert list(frame) == [*index, *(f"{value} {year}" for value, year in pivot)]
    assert frame.filter(like="units").sum().sum() == 10


@pytest.mark.parametrize("seed", range(15))
def test_stacked_tables_come_apart_and_no_row_is_hidden(save, load_all, seed):
    pick, rows, tables, remarks = random.Random(seed), [], [], []
    for number in range(pick.randint(2, 4)):
        names = [f"name {number}{letter}" for letter in "abcde"[: pick.randint(2, 5)]]
        data = [
            [f"row {row}", *(pick.randint(3000, 9000) for _ in names[1:])]
            for row in range(pick.randint(2, 30))
        ]
        title, note = f"Title {number}", f"Note {number} says {'more ' * pick.randint(1, 60)}now."
        rows += [[title], *[[]] * pick.randint(0, 1), names, *data]
        rows += [*[[]] * pick.randint(0, 1), [note], []]
        tables.append(dict(zip(names, map(list, zip(*data, strict=True)), strict=True)))
        remarks += [f"under {title!r}", note]
    width = max(map(len, rows)) * pick.randint(0, 1)
    frames, text = load_all(save([row + [""] * (width - len(row)) for row in rows]))
    assert list(map(listed, frames)) == tables
    assert [remark for remark in remarks if remark not in text] == []


@pytest.mark.parametrize(
    ("names", "first"),
    [("who a b", "PLANT pending unknown"), ("who a b", "PLANT <5 <10"), ("a b", "<5 >9")],
)
def test_a_first_record_of_words_is_no_second_header(desk, save, load, names, first):
    rows = [names.split(), first.split()]
    name = save(rows + [[f"r{n}", n, n][-len(rows[0]) :] for n in range(3)])
    frame, text = load(name)
    assert (list(frame), list(frame.iloc[0]), len(frame)) == (*rows, 4)
    assert "stays text for 1 cell" in text
    assert rows[1][0] not in desk.call("inspect_file", path=name).schema_text


def test_a_header_that_may_be_a_record_is_doubted_and_withheld(desk, save):
    rows = [["who", "a", "b"], ["x", 1, 2], ["y", 3, 4], [], ["PLANT", "due", "lost"]]
    result = desk.call("inspect_file", path=save([*rows, ["z", 5, 6], ["w", 7, 8]]))
    assert "may be a record of the table above (row 5: 'PLANT | due | lost')" in result.text
    assert "'who'" in result.schema_text and "PLANT" not in result.schema_text


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("host", ["192.168.100.200", "110.120.130.140"]),
        ("phone", ["555 123 456", "600 700 800"]),
        ("v", ["1.2.10", "2.13.12"]),
    ],
)
def test_addresses_phones_and_versions_stay_text(save, load, name, cells):
    frame, text = load(save([[name, "n"], *([cell, 1] for cell in cells)]))
    assert list(frame[name]) == cells and f"Note: {name!r}" in text


@pytest.mark.parametrize(
    ("name", "content", "note"),
    [
        ("a.csv", "k,v\na,(1)\nb,2\n", "'v' has numbers in brackets, which are read as negative"),
        ("a.csv", "k,v\na,1.50\nb,2.25-\n", "a minus behind, which are read as negative ('2.25-')"),
        ("a.csv", "k, v\na, x\n", "takes the leading spaces"),
        ("a.txt", "a  b\n1  2\n3 14\n", "if spaces separate its columns"),
        ("a.json", '[{"id": 9007199254740993}, {"id": null}]', "'id' loads as floats"),
        ("a.html", "<table><tr><td>x<td>3<sup>1</sup><tr><td>y<td>4</table>", "3^1 in the row 'x'"),
    ],
)
def test_a_value_that_loads_changed_has_a_note(workspace, load, name, content, note):
    (workspace / name).write_text(content)
    assert note in load(name)[1]


def test_tables_side_by_side(save, load_all):
    rows = [
        ["a", "n", "", "a", "m"],
        ["x", 1, "", "p", 5],
        ["y", 2, "", "q", 6],
        ["z", 3, "", "", ""],
    ]
    assert list(map(listed, load_all(save(rows))[0])) == [
        {"a": ["x", "y", "z"], "n": [1, 2, 3]},
        {"a": ["p", "q"], "m": [5, 6]},
    ]


def test_a_small_file_is_shown_whole_and_a_long_one_by_its_ends(workspace, load):
    for count, middle in (40, True), (900, False):
        (workspace / "a.csv").write_text("a,n\n" + "".join(f"x,{n}\n" for n in range(count)))
        text = load("a.csv")[1]
        assert "\n1: a,n\n2: x,0\n" in text and text.endswith(f"{count + 1}: x,{count - 1}")
        assert ("x,20\n" in text) is middle


@pytest.mark.parametrize(("limit", "loaded"), [(50_000_000, "José"), (1, r"Jos\xe9")])
def test_one_late_accent_outside_the_sample(workspace, load, monkeypatch, limit, loaded):
    sizes = {"WHOLE": 20_000, "HEAD": 2_000, "SLICE": 100, "DECODED_WHOLE": limit}
    for name, value in sizes.items():
        monkeypatch.setattr(f"jupyter_agent.tools.documents.tables.delimited.{name}", value)
    rows = [f"{'José' if n == 8_700 else 'Ann'},{n}\n" for n in range(9_000)]
    (workspace / "a.csv").write_text("who,n\n" + "".join(rows), encoding="cp1252")
    frame, text = load("a.csv")
    assert frame.who[8_700] == loaded and "encoding" in text.partition("Note:")[2]


PAGE = """<h2>Visits</h2><table>
<tr><th rowspan=2>zip</th><th colspan=2>2024</th></tr><tr><th>in</th><th>out</th></tr>
<tr><td>007</td><td>1,200.5</td><td>2</td></tr><tr><td>012</td><td>3</td><td></td></tr></table>
<table><caption>Staff</caption><tr><td>who</td><td>n</td></tr><tr><td>José</td><td>1</td></tr>
</table>"""


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_tables_of_a_page(workspace, load_all, load, encoding):
    (workspace / "a.html").write_text(PAGE, encoding=encoding)
    frames, text = load_all("a.html")
    assert list(map(listed, frames)) == [
        {"zip": ["007", "012"], "2024 in": [1200.5, 3], "2024 out": [2, None]},
        {"who": ["José"], "n": [1]},
    ]
    assert "under 'Visits'" in text and "under 'Staff'" in text
    assert list(load("a.html", "2")[0]) == ["who", "n"]


def test_a_page_without_tables_gives_its_text(desk, workspace):
    (workspace / "a.html").write_text("<script>code()</script><p>Closed today</p>")
    assert desk.call("inspect_file", path="a.html").text.endswith("Its text:\nClosed today")


@pytest.mark.parametrize("library", [sqlite3, duckdb])
@pytest.mark.parametrize("is_open", [False, True])
def test_the_tables_of_a_database(desk, workspace, load_all, library, is_open):
    connection = library.connect(str(workspace / "it's #1.db"))
    connection.execute('CREATE TABLE "a ""b" (zip TEXT, n INTEGER)')
    connection.execute("""INSERT INTO "a ""b" VALUES ('007', 77177)""")
    connection.execute("CREATE VIEW v AS SELECT 2 AS two")
    connection.commit()
    if not is_open:
        connection.close()
    frames, text = load_all("it's #1.db")
    assert list(map(listed, frames)) == [{"zip": ["007"], "n": [77177]}, {"two": [2]}]
    assert "1 row, 2 columns" in text and "007 | 77177" in text
    schema = desk.call("inspect_file", path="it's #1.db").schema_text
    assert "'zip'" in schema and "77177" not in schema
    connection.close()


def test_files_that_share_a_layout(desk, workspace):
    (workspace / "in").mkdir()
    files = {"a.csv": "PLANT\nwho,n\nx,1\n", "b.csv": "who;n\ny;2\n", "c.csv": "who,m\nz,3\n"}
    files |= {"d.csv": "PLANT,x\ny,z\n", "e.csv": "", "f.png": "x", ".env": "KEY=1"}
    for name, content in files.items():
        (workspace / "in" / name).write_text(content)
    result = desk.call("inspect_file", path="in")
    assert "in: 6 files, 3 layouts" in result.text and ".env" not in result.text
    assert "2 files share a layout: in in/ (2): a.csv, b.csv\n  who | n\n" in result.text
    assert "loading lines differ" in result.text
    assert re.search("Could not be read.*: in/e.csv", result.text)
    assert "who | m" in result.schema_text and "PLANT" not in result.schema_text
    assert "2 files, 2 layouts" in desk.call("inspect_file", path="**/[ac].csv").text
    assert "no files at" in desk.call("inspect_file", path="*.tsv").text


def test_a_pattern_outside_the_workspace_asks_for_its_folder(desk, home):
    (home / "in" / "2024").mkdir(parents=True)
    (home / "in" / "2024" / "a.csv").write_text("a,n\nx,1\n")
    assert "1 layout" in desk.call("inspect_file", path=f"{home}/in/*/*.csv").text
    assert [card.title for card in desk.cards] == [f"Read files in {home}/in and its subfolders?"]


def test_generated_columns_are_listed_and_long_integers_noted(workspace, load):
    connection = sqlite3.connect(workspace / "a.db")
    connection.execute("CREATE TABLE t (id INTEGER, twice AS (n * 2), n REAL)")
    connection.execute("INSERT INTO t VALUES (9007199254740993, 1.5), (NULL, 2)")
    connection.commit()
    connection.close()
    frame, text = load("a.db")
    assert re.findall(r"'(\w+)'", re.search("Columns: .*", text)[0]) == list(frame)
    assert "Note: 'id' has integers of over 15 digits" in text


def test_nan_in_parquet_is_missing_as_in_pandas(workspace, load):
    duckdb.sql("FROM (VALUES ('NaN'::DOUBLE), (NULL), (1)) t(x)").write_parquet("a.parquet")
    frame, text = load("a.parquet")
    assert frame.x.isna().sum() == 2 and "'x' DOUBLE (2 missing)" in text
