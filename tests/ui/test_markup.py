import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jupyter_agent.ui.markup import highlighted, literal, markdown, visible


def words(markup):
    return html.unescape(re.sub(r"<[^>]*>", "", markup))


@pytest.mark.parametrize(
    ("text", "maths"),
    [
        ("From $3 to $7,\nand $x^2$.", [r"\(x^2\)"]),
        ("$3-$7, $5/$6, US$4 or US$9", []),
        ("It costs $7 (in US$) now", []),
        (r"$2x + 1$ and $$\sum_i a_i * b_i * c$$", [r"\(2x + 1\)", r"\[\sum_i a_i * b_i * c\]"]),
        (r"\(a < b\) but `$x$`", [r"\(a < b\)"]),
        (r"$\href{javascript:alert(1)}{x}$", []),
    ],
)
def test_prices_stay_prices_and_maths_is_maths(text, maths):
    found = re.findall(r'mathjax_process">(.*?)</span>', markdown(text))
    assert list(map(html.unescape, found)) == maths


@pytest.mark.parametrize(
    "text",
    [
        "<script>alert(1)</script><img src=x onerror=alert(1)>",
        "![x](https://example.org/leak.png)",
        "[x](javascript:alert(1))",
        '```"><img src=x>\n<iframe>\n```',
        "$<img src=x>$",
    ],
)
def test_model_text_loads_and_runs_nothing(text):
    assert not re.search(r'<(img|script|iframe)|href="javascript', markdown(text))


@given(st.text(), st.sampled_from(["ipython3", "diff", "bash", "json", "unheard-of"]))
def test_highlighting_shows_exactly_the_code(code, language):
    assert words(highlighted(code, language)) == visible(code)


@given(st.text("ab_*`[]()<>$&\\|#~!:/ "))
def test_literal_text_renders_as_itself(text):
    assert words(markdown(f"x {literal(text)} x")) == f"x {text} x\n"
