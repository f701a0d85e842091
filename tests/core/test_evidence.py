import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jupyter_agent.core.claims import Place
from jupyter_agent.core.evidence import MOST_OUTPUT, find_evidence


def marks(answer, *outputs, told=()):
    steps = [(Place("", str(number)), text) for number, text in enumerate(outputs, 1)]
    claims = find_evidence(answer, [*reversed(steps), *((None, text) for text in told)])
    return [(answer[c.start : c.end], c.place and int(c.place.anchor)) for c in claims]


@pytest.mark.parametrize(
    ("written", "output"),
    [
        ("43.9", "43.921930"),
        ("4,202", "np.float64(4201.754386)"),
        ("4202", "4,201.75"),
        ("12,300", "12345"),
        ("1\u202f234", "1234"),
        ("344", "7,344,12.5"),
        ("87.1%", "0.871202"),
        ("87.1 percent", "87.12"),
        ("53.2K", "53211"),
        ("$5.83 billion", "5.8312e+09"),
        ("5.83 million", "5.83"),
        ("1.23e-5", "0.0000123"),
        ("1.23 × 10⁻⁵", "1.234e-05"),
        ("1.23 x 10^5", "123456"),
        ("−0.584", "\x1b[31m-0.583851\x1b[0m"),
        ("0.584", "-0.583851"),
        (".584", "0.584"),
        ("2.68", "2.675"),
        ("$1.25M", "total $1.25M"),
        ("53,200", "53.2K"),
        ("0.871", "87.1%"),
        ("43,92 %", "0.439219"),
        ("4.201,75", "4201.754"),
        ("0,584", "0.583851"),
        ("1 280 588", "1280588.34"),
        ("1 280 588,34", "1280588.34"),
        ("1.280.588,34", "1280588.34"),
    ],
)
def test_a_number_is_found_however_it_is_written(written, output):
    assert marks(f"It is **{written}**.", "nothing", output) == [(written, 2)]


@pytest.mark.parametrize(
    ("written", "output"),
    [
        ("43.8", "43.92"),
        ("-0.584", "0.584"),
        ("+7.34%", "-0.0734"),
        ("344", "3440"),
        ("53.2K", "53.2"),
        ("128", "int128"),
    ],
)
def test_a_precise_number_that_is_nowhere_is_marked(written, output):
    assert marks(f"It is {written}.", output) == [(written, None)]


def test_a_number_from_the_prompt_or_the_code_is_not_marked():
    assert marks("Above 4,250 g, at 0.125.", "", told=["heavier than 4250?", "q = .125"]) == []
    assert marks("Per 100K people, for $2.5M.", told=["per 100K, with 2.5 million"]) == []


@pytest.mark.parametrize(
    ("answer", "output", "expected"),
    [
        ("There are 68 Chinstraps.", "Adelie 152\nChinstrap 68", [("68", 1)]),
        ("There are 68 Gentoos.", "Gentoo 124\nChinstrap 68", []),
        ("Revenue was $5.8 billion.", "revenue: 5812000000", [("$5.8 billion", 1)]),
        ("We have 53K users.", "53211 users", [("53K", 1)]),
        ("| Dream | 36% |", "Dream    0.360465", [("36%", 1)]),
        ("It has 8 columns and 9 rows.", "[12 rows x 8 columns]", [("8", 1)]),
        ("The peak year was 2008.", "year 2008", [("2008", 1)]),
        ("It is 480, not 390.", "480.0 392", [("480", 1)]),
        ("In 2019 it was about 1,000 or 50%.", "2019 1000 0.5", []),
    ],
)
def test_a_short_number_needs_a_matching_label(answer, output, expected):
    assert marks(answer, output) == expected


def test_whole_percentages_do_not_match_a_table_by_chance():
    frame = pd.DataFrame(np.random.default_rng(0).random((50, 6)), columns=list("abcdef"))
    output = f"{frame.describe()}\n{frame.corr()}"
    claims = [marks(f"The mean share is {n}%.", output) for n in range(1, 100)]
    assert [claim for found in claims for claim in found if claim[1]] == []


@pytest.mark.parametrize("written", ["42%", "0.03", "$1.2M", "$7", "3 million", "5 percent"])
def test_a_short_measure_is_marked_when_nothing_supports_it(written):
    table = pd.DataFrame({"units": range(100, 150)}, index=range(10, 60)).to_string()
    assert marks(f"It comes to {written}.", table) == [(written, None)]


@pytest.mark.parametrize(
    ("answer", "output"),
    [("42% churned", "0.4213"), ("42% churned", "42"), ("p = 0.031", "(2.1, 0.03072)")],
)
def test_a_short_measure_is_linked_to_a_brief_output(answer, output):
    assert [step for _, step in marks(answer, output)] == [1]


@pytest.mark.parametrize(
    "answer",
    [
        "There are 3 species on 12 islands, seen from 2007 to 2009.",
        "It is significant (p < 0.001) at the 5% level, with α = 0.05.",
        "The 95% confidence interval is wide; outliers lie beyond 1.5 × IQR.",
        "Over 40% are in the top 10%, 100% have a date and 0% are empty.",
        "About 40% churned.",
    ],
)
def test_counts_years_limits_and_conventions_are_not_marked(answer):
    assert marks(answer, "0.4213") == []


def test_a_count_is_told_from_a_measurement():
    text = "4,871 new customers (n = 912), 3,302 of them at 4,321 grams; the sum 7,654 is odd."
    counts = [text[c.start : c.end] for c in find_evidence(text, []) if c.is_count]
    assert counts == ["4,871", "912", "3,302"]


@pytest.mark.parametrize(
    "answer",
    [
        "Use `head(123)` or ``a`123``.",
        "```python\nx = 123\n```",
        "~~~\n123",
        "So $x^{123}$ and $$\n123\n$$ and \\(123\\).",
        "[row 123](https://example.org/456) https://example.org/789",
        "On 2024-03-15, 15/03/2024, March 15, 2024 or 15 March 1815 at 10:15:30.123.",
        "123. An item",
        "pandas 2.2.3, col_123, A123, ISO-8601, the 123rd, step 123, &#123;",
    ],
)
def test_what_is_no_claim_is_left_out(answer):
    assert marks(answer, "") == marks(answer, "123 456 789 2024 8601") == []


def test_prices_are_not_maths_and_a_range_has_no_minus():
    assert marks("From $3.25 to $7.75, 172-231mm.", "3.25 7.75 172 231") == [
        ("$3.25", 1),
        ("$7.75", 1),
        ("172", 1),
        ("231", 1),
    ]


def test_nothing_is_called_missing_when_the_output_was_too_large_to_read():
    output = "12.5\n" + "x\n" * MOST_OUTPUT + "77.5\n"
    assert marks("12.5, 77.5 and 99.5", output) == [("12.5", 1), ("77.5", 1)]


@given(st.floats(1, 1e12), st.sampled_from([",.2f", ".3f", ".2e", ".1%", ".4g"]))
def test_any_rounding_of_an_output_is_found(value, style):
    written = format(value, style)
    assert all(step == 1 for _, step in marks(f"It is {written}.", repr(value)))
    assert style == ".4g" or marks(f"It is {written}.", repr(value)) == [(written, 1)]


@given(*[st.text("0123456789.,-$%eEK`\\[]() \n×^⁵٣a", max_size=60)] * 2)
def test_claims_are_ordered_spans_of_any_text(answer, output):
    claims = find_evidence(answer, [(Place("", ""), output)])
    edges = [0, *(edge for claim in claims for edge in (claim.start, claim.end)), len(answer)]
    assert edges == sorted(edges)


@pytest.mark.parametrize(
    ("answer", "said", "is_marked"),
    [
        ("Returns are 42%.", "", True),
        ("Returns are 42%.", "It was 142%, or 3.42%.", True),
        ("Returns are 42%.", "It was 42%.", False),
        ("Churn is 42%.", "", False),
        ("Returns are 42.1%.", "", False),
        ("Returns are 17%.", "", False),
        ("Returns are 63%.", "", False),
    ],
)
def test_an_old_table_supports_a_short_number_only_if_they_are_related(answer, said, is_marked):
    cells = " ".join(map(str, range(1000, 1020)))
    outputs = [cells, cells, f"{cells} 0.631", f"churn\n{cells} 0.4213", "0.171"]
    far = [(Place("", ""), output) for output in outputs]
    claims = find_evidence(answer, [], lambda: far, said=said)
    assert any(not claim.place for claim in claims) is is_marked


def test_each_number_is_read_by_its_own_decimal_mark():
    answer, output = "Mean 1088,87 €, R² 0.645, sum 9.876.543,21 €.", "1088.87 0.6454"
    assert marks(answer, output) == [("1088,87", 1), ("0.645", 1), ("9.876.543,21", None)]
    assert marks("At 0.125,0.75 it turns.", "0.125") == [("0.125", 1), ("0.75", None)]


@pytest.mark.parametrize(
    ("answer", "output", "written"),
    [
        ("Es sind 1.108 Aufträge.", "1108", "1.108"),
        ("Der Faktor ist 1,108.", "1.1081", "1,108"),
        ("In week 3 251 orders came.", "251", "3 251"),
    ],
)
def test_a_number_with_two_readings_is_marked_only_if_neither_was_printed(answer, output, written):
    assert marks(answer, output) == []
    assert marks(answer, "777") == [(written, None)]


def test_a_decimal_point_elsewhere_settles_what_a_separator_means():
    assert marks("It is 1.108, or 43.9.", "1108 43.9") == [("1.108", None), ("43.9", 1)]


@pytest.mark.parametrize(
    "answer",
    [
        "From 37.8–39.3%.",
        "From 37.8-39.3 %.",
        "From **37.8** to **39.3** percent.",
        "It is 37.8 vs 39.3%, or 37.8 ± 1.43%.",
        "They are 1.43, 37.8 and 39.3%.",
        "Up 1.43 percentage points, 1.43 pp, 1.43pp, 1.43 points or 143 bps.",
        "The interval is [−4.14, 39.3] pp, or −4.14 to +39.3 pp.",
        "Between $1.25 and $1.52 million, or 1.25–1.52M.",
        "| Arm | Users | Rate (%) |\n|---|---|---|\n| A | 512 | 37.8 |\n| B | 688 | 39.3 |",
        "| | A | B |\n|---|---|---|\n| Rate, % | 37.8 | 39.3 |",
    ],
)
def test_a_unit_counts_wherever_it_is_written(answer):
    found = marks(answer, "0.378431 0.392754 0.014322 -0.041352 1251000 1519000 512 688")
    assert {step for _, step in found} == {1}
    assert len(found) == len(re.findall(r"\d[\d.]+", answer))


@pytest.mark.parametrize(
    "answer",
    [
        "It is 37.8, up 39.3%.",
        "It is 37.8, 39.3% of all.",
        "| Mean | Rate (%) |\n|---|---|\n| 37.8 | 39.3 |",
        "| Arm | 95% CI |\n|---|---|\n| A | 37.8 |",
    ],
)
def test_a_number_does_not_borrow_the_unit_of_another(answer):
    assert ("37.8", None) in marks(answer, "0.378431 0.392754")
