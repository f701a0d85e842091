"""Files from public repositories, against facts that were established without this package."""

import re

import pytest


@pytest.fixture
def samples(shared_data):
    return shared_data / "documents"


def test_workbook_of_several_sheets(samples, load):
    path = samples / "several_sheets.xlsx"
    cars, text = load(path)
    assert "3 sheets: 'mtcars', 'chickwts', 'quakes'" in text
    assert (cars.shape, cars.mpg.mean()) == ((32, 11), pytest.approx(20.090625))
    assert load(path, "chickwts")[0].feed.nunique() == 6
    assert "'quakes': 1,000 rows, 5 columns" in text
    assert load(path, "Quakes")[0].mag.max() == 6.4


@pytest.mark.parametrize(("sheet", "age"), [("arts", 72.9), ("other", 75.4)])
def test_sheet_with_notes_above_and_below(samples, load, sheet, age):
    frame, _ = load(samples / "title_above_header.xlsx", sheet)
    assert (frame.shape, frame.Age.mean()) == ((10, 6), pytest.approx(age))


def test_european_csv(samples, load):
    frame, text = load(samples / "semicolon_decimal_comma.csv")
    assert (frame.shape, frame.columns[3], frame.Quartier.nunique()) == ((638, 8), "Année", 8)
    assert round(frame["Average Price"].mean(), 2) == 107.83
    assert "'Date' has ambiguous dates" in text


def test_delta_encoded_parquet(samples, load):
    frame, text = load(samples / "customers.parquet")
    assert frame.isna().sum().sum() == 37
    assert "100 rows, 17 columns" in text
    assert "'c_birth_year' BIGINT (3 missing)" in text


def test_pdf_table_keeps_its_numbers_apart(samples, desk):
    text = desk.call("inspect_file", path=str(samples / "text.pdf")).text
    rows = {cells[0]: cells[1:] for line in text.splitlines() if (cells := line.split(" | "))[20:]}
    del rows["State / Territory"]
    numbers = {k: [int(c.replace(",", "").replace(" ", "")) for c in v] for k, v in rows.items()}
    assert (numbers["Alabama"][-1], numbers["Alaska"][-1]) == (71_137, 7_095)
    assert numbers.pop("Totals")[0] == sum(row[0] for row in numbers.values()) == 804_006
    assert "text.pdf: 1 page\n" in text


def test_form_is_read_and_filled_by_what_a_person_sees(samples, desk):
    path = str(samples / "form.pdf")
    before = desk.call("inspect_file", path=path).text
    for fact in ("8 fields", "'One Punch Man'", "(radio): 'Saturn IV'", "(choice): 'Pluto'"):
        assert fact in before
    values = {"favorite.rocket": "falcon heavy", "gundam.exia": False, "gundam.virtue": True}
    values |= {"favorite.superhero": "Zoë (=1)", "favorite.planet": "Mars"}
    values |= {"favorite.person": "Cleopatra"}
    assert desk.call("fill_pdf_form", path=path, fields=values).outcome == "ok"
    after = desk.call("inspect_file", path="form-filled.pdf").text
    for fact in (
        "(radio): 'Falcon Heavy'", "exia (check box): not", "virtue (check box): ticked",
        "dynames (check box): ticked", "'Zoë (=1)'", "(choice): 'Mars'", "(choice): 'Cleopatra'",
    ):  # fmt: skip
        assert fact in after


def test_word_document(samples, desk):
    text = desk.call("inspect_file", path=str(samples / "with_table.docx")).text
    for fact in (
        "1 table, 1 image",
        "\n# Abstract\n",
        "\n# Introduction\n",
        "| 1 | 2 | 3 |",
        "29 |",
    ):
        assert fact in text
    rows = [line.split(" | ") for line in text.splitlines() if line.startswith("|")]
    assert (len(rows), rows[2][2]) == (5, "49e168b7-d2ae-407f-a055-2167576f39a1")


def test_tables_in_an_archive(samples, desk, load):
    path = samples / "data_package.zip"
    assert "3 members" in desk.call("inspect_file", path=str(path)).text
    assert load(path, "data.csv")[0].amount.sum() == 12001.0
    assert load(path / "data2.csv")[0].shape == (3, 2)


@pytest.fixture
def raw_files(shared_data):
    return shared_data / "raw-files" / "files"


def test_each_block_of_a_published_data_book(raw_files, load_all):
    book = raw_files / "csn-data-book-2024-csv" / "CSVs"
    frames, text = load_all(book / "2024_CSN_Report_Type.csv")
    assert [frame.shape for frame in frames] == [(3, 3), (10, 6), (7, 3), (10, 3)]
    assert "7 rows, 3 columns, under 'Identity Theft Types'" in text
    frames, text = load_all(book / "2024_CSN_Fraud_Reports_by_Amount_Lost.csv")
    assert [frame["# of Reports"].sum() for frame in frames] == [987_520, 624_110]
    assert "between $1 and $999,999." in text
    [methods], _ = load_all(book / "2024_CSN_Fraud_Reports_by_Payment_Method.csv")
    assert (methods["# of Reports"].sum(), methods["Total $ Loss"].sum()) == (475_905, 5_435)


@pytest.mark.heavy
def test_every_published_file_loads_in_the_shape_that_is_told(raw_files, load_all):
    files = list(raw_files.rglob("*.csv"))
    assert len(files) == 131
    for path in files:
        frames, text = load_all(path)
        told = re.findall(r": (\d+) rows?, (\d+) columns?", text)
        assert [frame.shape for frame in frames] == [tuple(map(int, s)) for s in told] != []
    areas = load_all(raw_files / "metropolitan_statistics.html")[0][0]
    assert (len(areas), areas["2024 estimate"].max()) == (387, 19_940_274)
