import re
from datetime import datetime
from decimal import Decimal

import docx
import openpyxl
import pandas as pd
import polars as pl
import pytest
from PIL import Image

from tests.support.model_server import call, script

HOSTILE = ["=1+1", "{=SUM(1)}", "https://example.test", "007", "<r><t>a</t></r>", "a|b *c* <b>"]


def cells(path, sheet):
    return [[cell.value for cell in row] for row in openpyxl.load_workbook(path)[sheet].rows]


@pytest.mark.parametrize("library", [pd, pl])
def test_text_stays_text_in_a_workbook(desk, workspace, library):
    desk.namespace["odd"] = library.DataFrame({"=name": HOSTILE})
    result = desk.call("create_document", path="out/a.xlsx", frames=["odd"])
    assert result.files == (workspace / "out/a.xlsx",), result.text
    [column] = openpyxl.load_workbook(result.files[0])["odd"].columns
    assert [(c.value, c.data_type) for c in column] == [(t, "s") for t in ["=name", *HOSTILE]]


def test_workbook_keeps_types_group_labels_and_what_excel_would_round(desk, workspace):
    day = datetime(2024, 1, 31)
    frame = pd.DataFrame(
        {"k": ["a", None], "n": [1.5, float("inf")], "big": [2**60, 1], "ok": [True, False]}
    ).assign(day=[day, pd.NaT], zoned=pd.Timestamp(day, tz="UTC"))
    desk.namespace |= {"frame": frame, "sums": frame.groupby("k").n.sum()}
    desk.call("create_document", path="a.xlsx", frames=["frame", "sums"])
    assert cells(workspace / "a.xlsx", "frame")[1:] == [
        ["a", 1.5, str(2**60), True, day, "2024-01-31 00:00:00+00:00"],
        [None, "inf", 1, False, None, "2024-01-31 00:00:00+00:00"],
    ]
    assert cells(workspace / "a.xlsx", "sums") == [["k", "n"], ["a", 1.5]]


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        ({"path": "a.xlsx", "frames": ["absent"]}, "no variable 'absent'"),
        ({"path": "a.xlsx", "frames": ["lazy"]}, "collect it"),
        ({"path": "a.xlsx", "frames": ["long"]}, "longer than a cell"),
        ({"path": "a.xlsx"}, "takes `frames`"),
        ({"path": "data/a.xlsx", "frames": ["long"]}, "Refused"),
        ({"path": "a.pptx", "content": "x"}, "must end in"),
        ({"path": "a.docx", "content": "![](figure:1)"}, "has drawn 0 figures"),
        ({"path": "a.docx", "content": "![](https://example.test/a.png)"}, "Cannot place"),
        ({"path": "a.docx", "content": "![](../home/a.png)"}, "Cannot place"),
    ],
)
def test_wrong_request_makes_no_file(desk, workspace, arguments, told):
    desk.namespace |= {
        "lazy": pl.LazyFrame({"a": [1]}),
        "long": pl.DataFrame({"a": ["x" * 40_000]}),
    }
    assert told in desk.call("create_document", **arguments).text
    assert not list(workspace.iterdir())


REPORT = (
    "# Sales\n\nUp **12%** <script>x</script>\n\n1. one\n   - inner\n\n![Trend](my%20chart.png)"
)


@pytest.fixture
def report(desk, workspace):
    Image.new("RGB", (1500, 300)).save(workspace / "my chart.png")
    desk.namespace["odd"] = pd.DataFrame({"text": HOSTILE * 20})
    return lambda path: desk.call("create_document", path=path, content=REPORT, frames=["odd"])


def test_word_report(report):
    result = report("a.docx")
    assert "first 100 of 120 rows" in result.text
    document = docx.Document(result.files[0])
    assert [(p.style.name, p.text) for p in document.paragraphs[:4]] == [
        ("Heading 1", "Sales"),
        ("Normal", "Up 12% <script>x</script>"),
        ("List", "1.\tone"),
        ("List Bullet 2", "inner"),
    ]
    assert [run.text for run in document.paragraphs[1].runs if run.bold] == ["12%"]
    assert [cell.text for cell in document.tables[0].columns[0].cells[1:7]] == HOSTILE
    assert document.inline_shapes[0].width.inches == 6


def test_a_whole_number_held_as_a_float_has_no_decimals_in_a_report(desk):
    desk.namespace["ids"] = pd.DataFrame({"id": [10000.0, 1234567.0, 7.0, 1000.5]})
    (path,) = desk.call("create_document", path="a.html", content="# Ids", frames=["ids"]).files
    cells = re.findall(r"<td[^>]*>(.*?)</td>", path.read_text(encoding="utf-8"))
    assert cells == ["10000", "1234567", "7", "1000.50"]


def test_html_report_stands_alone_and_runs_nothing(report):
    page = report("a.html").files[0].read_text(encoding="utf-8")
    assert "<strong>12%</strong> &lt;script&gt;" in page
    assert "<td>a|b *c* &lt;b&gt;</td>" in page
    assert re.findall(r'src="([^,]*)', page) == ["data:image/png;base64"]


def test_turn_reads_a_file_draws_and_writes_a_report(start_kernel, model, workspace):
    (workspace / "s.csv").write_text("Sales\n\nwho;n\nAl;1,5\nBo;2,5\n")

    def load_and_draw(request):
        line = re.search("Load with: (.*)", request["messages"][-1]["content"])[1]
        return script(f"{line}\ndf.plot()")

    model.will(
        call("inspect_file", path="s.csv"),
        load_and_draw,
        call("create_document", path="r.docx", content="# Sales", frames=["df"]),
        "Done.",
    )
    run = start_kernel(approve="all").run("%agent write a report on s.csv")
    assert "Created r.docx with 1 figure" in model.last_message()
    document = docx.Document(workspace / "r.docx")
    assert len(document.inline_shapes) == 1
    assert [cell.text for cell in document.tables[0].rows[2].cells] == ["Bo", "2.5"]
    assert re.search(r"<a [^>]*r\.docx", run.html)


def test_a_picture_with_a_space_in_its_name_is_placed(desk, workspace):
    from PIL import Image

    Image.new("RGB", (4, 4)).save(workspace / "my chart.png")
    desk.call("create_document", path="r.html", content="![Totals](my chart.png)")
    assert 'alt="Totals"' in (workspace / "r.html").read_text()


def test_a_report_written_as_html_is_sent_back(desk, workspace):
    result = desk.call("create_document", path="r.html", content="<!DOCTYPE html><h1>R</h1>")
    assert "Markdown" in result.text
    assert not (workspace / "r.html").exists()


QUARTERS = pd.DataFrame({"k": ["a"], "q": pd.PeriodIndex(["2024Q1"], freq="Q"), "n": [5]})


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        (pd.DataFrame({"n": [5, 7]}, index=[2023, 2024]), [["index", "n"], [2023, 5], [2024, 7]]),
        (pd.Series([1, 1, 0]).value_counts(), [["index", "count"], [1, 2], [0, 1]]),
        (pd.Series([0, 0, 1]).value_counts(), [["index", "count"], [0, 2], [1, 1]]),
        (pd.DataFrame({"n": [5, 7]}), [["n"], [5], [7]]),
        (QUARTERS.pivot_table(["n"], "k", "q"), [["k", "n 2024Q1"], ["a", 5]]),
        (QUARTERS.groupby(["k", "q"]).n.sum(), [["k", "q", "n"], ["a", "2024Q1", 5]]),
    ],
)
def test_a_workbook_has_the_row_labels_under_their_own_names(desk, workspace, table, expected):
    desk.namespace["table"] = table
    desk.call("create_document", path="a.xlsx", frames=["table"])
    assert cells(workspace / "a.xlsx", "table") == expected


@pytest.mark.parametrize("library", [pd, pl])
def test_a_decimal_goes_as_text_where_excel_would_lose_a_cent(desk, workspace, library):
    long = ["12345678901234567.00", "-12345678901234.56"]
    amounts = [Decimal(text) for text in [*long, "1234567890123.45", "20000000000000.00"]]
    desk.namespace["frame"] = library.DataFrame({"n": amounts})
    desk.call("create_document", path="a.xlsx", frames=["frame"])
    written = [cell for (cell,) in cells(workspace / "a.xlsx", "frame")[1:]]
    assert written == [*long, 1234567890123.45, 2e13]


def test_card_says_that_a_replaced_workbook_loses_its_sheets(kernel, model, workspace):
    pd.DataFrame({"n": [1]}).to_excel(workspace / "orders.xlsx")
    kernel.run("import pandas as pd\nscore = pd.DataFrame({'n': [2]})")
    model.will(call("create_document", path="orders.xlsx", frames=["score"]), "Left alone.")
    [card] = kernel.run("%agent add the score", click=["Deny"]).cards
    assert "Tables: score" in card
    assert "None of the sheets that it has now are kept." in card
