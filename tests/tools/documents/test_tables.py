import csv
import io
import json
import re
from datetime import date, datetime, time

import openpyxl
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from jupyter_agent.kernel.analysis.lookonly import judge
from jupyter_agent.tools.documents.tables import delimited

CLEAN = """id,name,when,amount
1,Zoë,2024-01-15,1234.5
2,Al,2024-02-03,20.25
3,Bo,2024-11-28,-7.75
"""
RIGHT = {
    "id": [1, 2, 3],
    "name": ["Zoë", "Al", "Bo"],
    "when": [datetime(2024, 1, 15), datetime(2024, 2, 3), datetime(2024, 11, 28)],
    "amount": [1234.5, 20.25, -7.75],
}
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def dated(form):
    return re.sub(r"(\d{4})-(\d\d)-(\d\d)", form, CLEAN)


SAVED = {
    "clean": CLEAN,
    "semicolons and decimal commas": EUROPEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "spaces after separators": CLEAN.replace(",", ", "),
    "spaces around values and names": CLEAN.replace("Al", " Al ").replace("name", "name "),
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "old mac line ends below a title": ("\nSales\n" + CLEAN.replace("\n1", "\n\n,,,\n1")).replace(
        "\n", "\r"
    ),
    "doubled line ends, a title and a total": f"Sales\n{CLEAN}Total,,,1247\n".replace(
        "\n", "\r\r\n"
    ),
    "no-break spaces around numbers": CLEAN.replace("20.25", "\xa020.25\xa0"),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows encoding": EUROPEAN.encode("cp1252"),
    "declared separator": "sep=;\n" + EUROPEAN,
    "title": "Sales, by person\n\n" + CLEAN,
    "padded title": "Sales,,,\n,,,\n" + CLEAN,
    "export details": "Exported,2024-12-01\nRows,3\n" + CLEAN,
    "comments": "# made by export, 3 rows, in EUR, unchecked\n" + CLEAN,
    "export details and a gap": "Author,Bo\nExported,2024-12-01\n\n" + CLEAN,
    "remark with a comma": CLEAN + "Source: accounts, 2024\n",
    "units row": CLEAN.replace("amount\n", "amount\n,,,EUR\n"),
    "row of dashes": CLEAN.replace("amount\n", "amount\n-,-,-,-\n"),
    "empty rows": CLEAN.replace("\n2", "\n\n,,,\n  \n2") + ",,,\n\n",
    "repeated header": CLEAN.replace("\n3", "\nid,name,when,amount\n3"),
    "totals and source": CLEAN + "Total,,,1247\n\nSource: accounts\n",
    "second table": CLEAN + "\nregion,lead,since,staff\n1,Cy,2020-01-01,4\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators but for the header": CLEAN.replace("5\n", "5,\n"),
    "code fence": f"```csv\n{CLEAN}```\n",
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "thousands points": EUROPEAN.replace("1234,5", "1.234,5"),
    "thousands spaces": EUROPEAN.replace("1234,5", "1\u202f234,5"),
    "accountant's": CLEAN.replace("-7.75", "($7.75)").replace("1234.5", '"$1,234.50"'),
    "euro after": EUROPEAN.replace("5\n", "5 €\n"),
    "trailing minus": CLEAN.replace("-7.75", "7.75-"),
    "typographic minus": CLEAN.replace("-7.75", "−7.75"),
    "day first": dated(r"\3/\2/\1"),
    "month first": dated(r"\2/\3/\1"),
    "dotted dates with thousands points": re.sub(
        r"(\d{4})-(\d\d)-(\d\d)", r"\3.\2.\1", EUROPEAN.replace("1234,5", "1.234,5")
    ),
    "month names": dated(r"\3 \2 \1")
    .replace(" 01 ", " Jan ")
    .replace(" 02 ", " Feb ")
    .replace(" 11 ", " Nov "),
}


@pytest.fixture
def saved(workspace, load):
    def saved(content, name="table.csv"):
        (workspace / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return load(name)

    return saved


def listed(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("list")


@pytest.mark.parametrize("way", SAVED)
def test_loading_line_gives_the_same_table_however_it_was_saved(saved, way):
    frame, text = saved(SAVED[way])
    assert listed(frame) == RIGHT
    assert "3 rows, 4 columns" in text


@pytest.mark.parametrize(
    ("content", "right", "told"),
    [
        ("d,n\n01/02/2024,1\n03/04/2024,2\n", {"d": ["01/02/2024", "03/04/2024"]}, "ambiguous"),
        ("a;n\nx;1.234\ny;2.500\n", {"n": [1.234, 2.5]}, "is read as a decimal mark; check"),
        ("a;n;m\nx;1.234;0,5\ny;2.500;1,5\n", {"n": [1234, 2500]}, "a thousands mark; check"),
        ('n,m\n1.234,"1,5"\n2.500,"2,5"\n', {"n": [1.234, 2.5], "m": [1.5, 2.5]}, "2 rows"),
        ("c,n\nNone,1\nsome,\n", {"c": ["None", "some"], "n": [1, None]}, "kept as text"),
        ("a,n\nx,1\ny,2\n=====\nFootnotes\n", {"a": ["x", "y"]}, "below the table"),
        ('a,n\nx,"1,234"\ny,7\n', {"n": [1234, 7]}, "is read as a thousands mark; check"),
        ('a,n\nx,0.22\ny,"1,218"\n', {"n": [0.22, 1218]}, "is read as a thousands mark"),
        ("a\tn\nx\t1.200\ny\t35\n", {"n": [1.2, 35]}, "is read as a decimal mark; check"),
        ("zip,n\n01234,1\n90210,2\n", {"zip": ["01234", "90210"]}, "leading zeros"),
        ("k,n\n12345678901234567,1\n,2\n", {"k": ["12345678901234567", None]}, "many digits"),
        ("c,n\nNA,NA\nDE,2\n,3\n", {"c": ["NA", "DE", None], "n": [None, 2, 3]}, "kept as text"),
        ("c,n\nNA,1\nDE,2\nuk ,3\nUSA,4\n", {"c": ["NA", "DE", "uk", "USA"]}, "kept as text"),
        ("c,n\nNA,1\nEMEA,2\nAsia,3\n", {"c": [None, "EMEA", "Asia"]}, "may be a code"),
        ("a,n\nx,1\ny,about 2\nz,3\n", {"n": ["1", "about 2", "3"]}, "1 cell ('about 2')"),
        ("a,n\nx,unknown\ny,2\nz,3\n", {"a": ["x", "y", "z"]}, "1 cell ('unknown')"),
        ("a,n\nx,1\ny,#DIV/0!\nz,-\n", {"n": [1, None, None]}, "2 missing"),
        ("a,n\nx,$1\ny,€2\n", {"n": ["$1", "€2"]}, "mixes units"),
        ("a,n\nx,12%\ny,7.5%\n", {"n": [12, 7.5]}, "not scaled"),
        ("1,2.5\n3,4.5\n5,6.5\n", {"column_1": [1, 3, 5]}, "no row looks like a header"),
        ("land,2019,2020\nFR,5,6\nDE,7,8\n", {"2020": [6, 8]}, "2 rows"),
        ("land,2019\nFR,5\nDE,7\nIT,9\n", {"2019": [5, 7, 9]}, "3 rows"),
        (",0,1\n0,5.5,6.5\n1,7.5,8.5\n", {"1": [6.5, 8.5]}, "2 rows"),
        ("a,n,m\nx,1,2\ny,,\n", {"a": ["x", "y"]}, "1 missing"),
        ("a,n\nx,1\ny,z,2\nw,3\nv,4\n", {"n": [1, 3, 4]}, "more cells than the header"),
        ("a,n\nx,1\nTotal,1\ny,2\nTotal,2\n", {"n": [1, 1, 2, 2]}, "may be totals"),
        ("a,a,\nx,1,2\ny,3,4\n", {"a.1": [1, 3], "Unnamed: 2": [2, 4]}, "'a.1' integer"),
        ('a,n\n"x\ny",1\n"say ""no""",2\nTotal,3\n', {"a": ["x\ny", 'say "no"']}, "2 rows"),
        ('a,n\n"say \\"no\\", x",1\n"y",2\n', {"a": ['say "no", x', "y"]}, "escapechar"),
        ("price\n1,5\n2,25\n", {"price": [1.5, 2.25]}, "1 column"),
        ("name\nSmith, Al\nBo\nCy\nDi\n", {"name": ["Smith, Al", "Bo", "Cy", "Di"]}, "1 column"),
        ("date,n\n45306,1\n45307,2\n", {"date": [45306, 45307]}, "spreadsheet day numbers"),
        ("it's {x},n\n$1,1\n$2,2\n", {"it's {x}": [1, 2]}, "2 rows"),
        ("self,__debug__\n$1,1%\n$2,2%\n", {"self": [1, 2], "__debug__": [1, 2]}, "2 rows"),
        (",Unnamed: 0,n\n0,$5,1\n1,$7,2\n", {"Unnamed: 0": [5, 7]}, "'Unnamed: 0.1' integer"),
        ('a,n\nx,"1,2"\ny,"10,12"\n', {"n": [1.2, 10.12]}, "'n' has ',', which is read as a dec"),
        ('a,ids\nx,"1,2"\ny,"10,12"\n', {"ids": ["1,2", "10,12"]}, "'ids' looks like codes"),
        ("a,n\nx,038.9\ny,1.10\nz,1E2\n", {"n": ["038.9", "1.10", "1E2"]}, "'n' looks like codes"),
        ("a,version\nx,1.10\ny,1.2\n", {"version": ["1.10", "1.2"]}, "looks like codes"),
        ("a,n\nx,1.10\ny,1.2\n", {"n": [1.1, 1.2]}, "'n' loads as numbers; if they are codes"),
        ("a,n\nx,1E2\ny,3\n", {"n": [100, 3]}, "'n' loads as numbers; if they are codes"),
        ("a,n\nx,$5M\ny,$700\n", {"n": ["$5M", "$700"]}, "mixes units"),
        ("a,n\nx,5%\ny,0.07\n", {"n": ["5%", "0.07"]}, "mixes units"),
        ("a,n\nx,-\ny,2\n", {"n": [None, 2]}, "'n' has cells that are loaded as missing"),
        ("name\nSmith, John\nDoe, Jane\n", {"name": ["Smith, John", "Doe, Jane"]}, "1 column"),
        ('name\n"Smith, John"\n"Li, Wu"\n', {"name": ["Smith, John", "Li, Wu"]}, "1 column"),
        ("a,n\ne\u0308,１\ny,２\n", {"n": ["１", "２"]}, "each of 'a', 'n' has look-alike"),
        ('a,b\nx,"b\\,c"\ny,"b\\,c"\n', {"b": ["b\\,c", "b\\,c"]}, "2 rows"),
        ("n\n€7\n€1.234,5\nn/a\n", {"n": [7, 1234.5, None]}, "1 column"),
        ("a,n\nx,1\n,\ny,2\n", {"n": [1, 2]}, "left out 1 row with no values"),
        ("Prices\n\nn\n1\n2\n", {"n": [1, 2]}, "above the table"),
        (",n\nx,1\ny,2\n", {"n": [1, 2]}, "2 rows"),
        ("a,n,m\nx,2000,2010\ny,5,6\n", {"n": [2000, 5]}, "2 rows"),
        ("a ,n,m\nx,1\ny,5,6\n", {"m": [None, 6]}, "too few cells"),
        ("a,n\nx,1\ny,2\nAll,3\n", {"n": [1, 2, 3]}, "may be totals"),
        ("d,n\n9999-12-31,1\n2024-01-01,2\n", {"d": ["9999-12-31", "2024-01-01"]}, "stays text"),
        ("n,n\n5 kg,1\n7 kg,2\n", {"n": [5, 7], "n.1": [1, 2]}, "2 rows"),
        ("a,day\nx,1\ny,5¹\nz,3\n", {"day": ["1", "5¹", "3"]}, "1 cell ('5¹')"),
        ("firm,n\nBP,210\nShell,380\nTotal,260\n", {"n": [210, 380, 260]}, "may be totals"),
        ("a;n\nx;1.000,5\ny;(7,5)\nSumme;993\n", {"n": [1000.5, -7.5]}, "1 row of totals"),
        ('"n","m"\n"1",5.5,2\n"2",4.5,3\n', {"Unnamed: 0": [1, 2], "m": [2, 3]}, "row names"),
        ("n\tm\nx\t5\t2\ny\t4\t3\n", {"Unnamed: 0": ["x", "y"], "n": [5, 4]}, "row names"),
        ("Sales;May\na;n;m\nx;5;2\ny;4;3\n", {"n": [5, 4]}, "above the table"),
        ("a,b\n", {"a": [], "b": []}, "0 rows"),
    ],
)
def test_doubtful_table_is_read_safely_and_the_doubt_is_named(saved, content, right, told):
    frame, text = saved(content)
    assert {name: listed(frame).get(name) for name in right} == right
    assert told in text


@pytest.mark.parametrize(
    ("name", "content", "told"),
    [
        ("a.csv", b"", "is empty"),
        ("a.csv", b"\n \n", "only blank lines"),
        ("a.csv", b"a,b\nx\0y,1\n", "NUL"),
        ("a.csv", b"a,b\nx,1,2\ny,3,4\nz,5,6\n", "header lacks a name"),
        ("a.csv", b'a,b\nx,1\n"y,2\nz,3\n', "quote opens in row 3"),
        ("a.xlsx", b"a,b\n", "could not be read"),
        ("a.parquet", b"PAR1", "could not be read"),
        ("a.pdf", b"%PDF-1.4", "could not be read"),
        ("a.docx", b"text", "could not be read"),
        ("a.json", b'{"a": }', "line 1 column 7"),
        ("a.json", b"[" * 100_000, "could not be read"),
        ("a.sav", b"x", "is not one of"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_file_gets_one_line(desk, workspace, name, content, told):
    (workspace / name).write_bytes(content)
    result = desk.call("inspect_file", path=name)
    assert (result.outcome, told in result.text, "\n" in result.text) == ("error", True, False)


def workbook(path, rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)


WORDS = st.text("abcé ,;'\"\n", min_size=1, max_size=6).map(lambda text: f"q{text}q")
CELLS = [
    st.integers(-(10**7), 10**7),
    st.integers(-(10**8), 10**8).map(lambda cents: (cents * 10 + 5) / 100),
    st.dates(date(1950, 1, 1), date(2050, 1, 1)).map(lambda d: datetime(d.year, d.month, d.day)),
    WORDS,
]


@st.composite
def grids(draw):
    kinds = draw(st.lists(st.sampled_from(CELLS), min_size=2, max_size=4))
    data = draw(st.lists(st.tuples(WORDS, CELLS[1], *kinds), min_size=3, max_size=8))
    names = [f"name {number}" for number in range(len(data[0]))]
    blank = [""] * len(names)
    rows = [*draw(st.lists(st.sampled_from([["A title"], blank, []]), max_size=3)), names]
    for row in data:
        rows += [*draw(st.lists(st.sampled_from([blank, []]), max_size=1)), list(row)]
    total = sum(row[1] for row in data) or ""
    rows += draw(st.sampled_from([[], [blank], [["Total", total, *blank[2:]]], [[], ["A remark"]]]))
    return rows, dict(zip(names, map(list, zip(*data, strict=True)), strict=True))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=40)
@given(grids(), st.sampled_from(",;\t"), st.sampled_from(".,"), st.sampled_from(["\n", "\r\n"]))
def test_any_decorated_table_survives_csv(saved, grid, separator, decimal, end):
    rows, right = grid
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=end).writerows(
        [str(c).replace(".", decimal) if isinstance(c, float) else c for c in row] for row in rows
    )
    assert listed(saved(text.getvalue())[0]) == right


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=30)
@given(grids(), st.integers(0, 2))
def test_any_decorated_table_survives_a_sheet(workspace, load, grid, margin):
    rows, right = grid
    workbook(
        workspace / "b.xlsx",
        [[None] * margin + [c or None if c == "" else c for c in r] for r in rows],
    )
    assert listed(load("b.xlsx")[0]) == right


def test_sheet_with_numbers_typed_as_text_and_dates_as_names(workspace, load):
    months = [datetime(2024, 1, 1), datetime(2024, 2, 1)]
    rows = [["zip", *months], ["0123", 1.5, "1.234,5"], ["4567", "2,5", "7,5"], ["89", "-", "1"]]
    workbook(workspace / "b.xlsx", rows)
    assert list(listed(load("b.xlsx")[0]).values()) == [
        ["0123", "4567", "89"],
        [1.5, 2.5, None],
        [1234.5, 7.5, 1],
    ]


def test_a_sheet_of_libreoffice_is_read(workspace, load):
    pd.DataFrame(RIGHT).to_excel(workspace / "b.ods", index=False, engine="odf")
    assert listed(load("b.ods")[0]) == RIGHT


def test_cells_merged_downwards_are_named(desk, workspace):
    workbook(workspace / "b.xlsx", [["town", "n"], ["York", 1], [None, 2], ["Hull", 3]])
    book = openpyxl.load_workbook(workspace / "b.xlsx")
    book.active.merge_cells("A2:A3")
    book.save(workspace / "b.xlsx")
    assert "cells merged downwards" in desk.call("inspect_file", path="b.xlsx").text


def test_a_very_long_cell_is_read(saved):
    assert len(saved(f"shape,n\n{'x' * 200_000},1\ny,2\n")[0]["shape"][0]) == 200_000


def test_sheet_with_a_time_as_a_name(workspace, load):
    workbook(workspace / "b.xlsx", [["who", "n", time(9)], ["Al", 1, "007"], ["Bo", 2, "012"]])
    assert listed(load("b.xlsx")[0])["09:00:00"] == ["007", "012"]


def test_a_first_row_that_may_be_data_is_not_quoted_by_the_line_under_schema(desk, workspace):
    (workspace / "a.csv").write_text("Planted,Leeds\nBo ,York\nCy,Hull\n")
    result = desk.call("inspect_file", path="a.csv")
    assert "df['Planted']" in result.text and "Planted" not in result.schema_text


def test_sheet_with_one_far_cell_is_refused_before_it_is_loaded(desk, workspace):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["ZZ100000"] = 1
    book.save(workspace / "b.xlsx")
    assert "reaches ZZ100000" in desk.call("inspect_file", path="b.xlsx").text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_large_csv_is_sampled_throughout(saved, monkeypatch, encoding):
    for name, value in {"WHOLE": 20_000, "HEAD": 2_000, "SLICE": 500}.items():
        monkeypatch.setattr(f"jupyter_agent.tools.documents.tables.delimited.{name}", value)
    rows = [f"{'Zoë' if n > 2000 else 'Ann'};{n}{',5' * (n > 2000)}" for n in range(4000)]
    frame, text = saved("\n".join(["Title", "who;n", *rows, "Total;1\n"]).encode(encoding))
    assert (len(frame), frame.n.iloc[-1], frame.who.iloc[-1]) == (4000, 3999.5, "Zoë")
    assert 3500 <= int(re.search(r"about ([\d,]+) rows", text)[1].replace(",", "")) <= 4500


def test_wide_table_is_described_briefly(saved):
    frame, text = saved(pd.DataFrame([range(2, 2002)] * 2).add_prefix("c").to_csv(index=False))
    assert frame.shape == (2, 2000)
    assert "and 1,940 more" in text
    assert len(text) < 3000


RECORDS = [{"zip": "0123", "at": {"x": 1}}, {"zip": "4567", "at": {"x": 2}}]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", json.dumps(RECORDS)),
        ("a.json", json.dumps({"count": 2, "data": RECORDS}).encode("utf-8-sig")),
        ("a.json", "\n".join(map(json.dumps, RECORDS))),
        ("a.jsonl", "\n\n".join(map(json.dumps, RECORDS))),
    ],
)
def test_json_records_keep_their_types(saved, name, content):
    assert listed(saved(content, name)[0]) == {"zip": ["0123", "4567"], "at.x": [1, 2]}


def test_parquet_name_is_not_a_pattern(workspace, load):
    pd.DataFrame({"a": [1, None]}).to_parquet(workspace / "it's [1].parquet")
    frame, text = load("it's [1].parquet")
    assert listed(frame) == {"a": [1, None]}
    assert "'a' DOUBLE (1 missing)" in text


def test_line_works_when_the_kernel_is_in_another_folder(saved, home, monkeypatch):
    monkeypatch.chdir(home)
    assert listed(saved(CLEAN)[0]) == RIGHT


@pytest.mark.parametrize(
    ("name", "content", "kept"),
    [
        ("a.csv", "PLANT title\nwho,n\nPLANT,77177\nx,PLANT\ny,2\nTotal,77177\n", "'who' text"),
        ("a.csv", "PLANT,PLANT2\nPLANT3,PLANT4\n", "2 columns"),
        ("a.csv", "PLANT,77177\nx,1\ny,2\n", "2 columns"),
        ("a.json", '[{"who": "PLANT"}, {"who": "x"}]', "'who' text"),
        ("a.json", '[{"PLANT": 1}, {"x": 2}]', "2 rows"),
        ("a.json", '{"PLANT": [{"n": 77177}]}', "JSON object"),
    ],
)
def test_schema_text_has_no_values(desk, workspace, name, content, kept):
    (workspace / name).write_text(content)
    desk.set(share="schema")
    text = desk.call("inspect_file", path=name).schema_text
    assert kept in text
    assert not re.search("PLANT|77177", text)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("geo,2020,2021\nAT,1.5 p,:\nBE,2.5,3.1 e\n", ["geo", "2020", "2021"]),
        ("Area,Q1,Q2,Q1,Q2\nN,1,2,3,4\nS,5,6,7,8\n", ["Area", "Q1", "Q2", "Q1.1", "Q2.1"]),
    ],
)
def test_an_odd_first_record_is_not_taken_for_the_header(load, workspace, text, names):
    (workspace / "a.csv").write_text(text)
    frame, _ = load("a.csv")
    assert (list(frame), len(frame)) == (names, 2)


@pytest.mark.parametrize(("cell", "noted"), [("=A2*2", True), (2, False)])
def test_formulas_without_results_get_a_note(load, workspace, cell, noted):
    import openpyxl

    book = openpyxl.Workbook()
    book.active.append(["a", "b"])
    book.active.append([1, cell])
    book.save(workspace / "a.xlsx")
    assert ("without results" in load("a.xlsx")[1]) is noted


def test_the_loading_line_reads_next_months_longer_file(load, workspace):
    rows, footer = CLEAN.replace("1234.5", "$1234.5"), "Total,,,1247\n\nSource: accounts\n"
    rows = re.sub(r"(?m)^(\d.*)", r"\1,$2", rows).replace("amount", "amount,fee")
    (workspace / "a.csv").write_text(rows + footer)
    line = re.search(r"Load with: (.*)", load("a.csv")[1])[1]
    assert judge(
        line, {}, set(), lambda path, _: "" if path == "a.csv" else "reads another"
    ).looks_only
    (workspace / "a.csv").write_text(f"{rows}4,Cy,2024-12-01,$5,$3\n{footer}")
    exec(line, names := {})
    assert (names["df"].amount.tolist()[-2:], names["df"].fee.sum()) == ([-7.75, 5], 9)


def test_a_csv_opens_without_the_documents_extra(monkeypatch):
    monkeypatch.setattr(delimited, "find_spec", lambda name: None)
    assert delimited._dialect(["a;b\n", "1;2\n"]) == {"sep": ";"}
    assert delimited._dialect(["a\n", "1\n"]) == {}


@pytest.mark.parametrize(
    "content",
    [
        "PLANT,unknown,refused\nx,1,2\ny,3,4\n",
        "PLANT,gone,gone\nx,1,2\ny,3,4\n",
        "PLANT,Leeds,Gone\nx,York,2\ny,Leeds,4\n",
        "PLANT,Gone\nx,1\ny,Gone\nz,3\nw,4\n",
        "PLANT7,Gone\nAB12,1\nCD3,2\n",
        "Ann PLANT,on leave\nBo LI,1\nCy WU,2\n",
    ],
)
def test_a_first_record_of_words_is_withheld_under_schema(desk, workspace, content):
    (workspace / "a.csv").write_text(content)
    desk.set(share="schema")
    for path in ("a.csv", "*.csv"):
        result = desk.call("inspect_file", path=path)
        assert "withheld" in result.schema_text
        assert "PLANT" not in result.schema_text + result.summary and "sent" not in result.summary


def test_the_user_is_told_when_a_row_goes_out_as_names_under_schema(desk, workspace):
    (workspace / "a.csv").write_text("Name,Age\nAnn,1\nBo,2\n")
    assert "sent" not in desk.call("inspect_file", path="a.csv").summary
    desk.set(share="schema")
    for path in ("a.csv", "*.csv"):
        result = desk.call("inspect_file", path=path)
        assert "Name" in result.schema_text and "sent as column names" in result.summary
