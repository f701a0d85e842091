import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jupyter_agent.core.written_calls import fenced_script, written_calls

CALL = '{"name": "run_script", "arguments": {"source": "df.shape"}}'


@pytest.mark.parametrize(
    "written",
    [
        CALL,
        f"<tool_call>\n{CALL}\n</tool_call>",
        f"```json\n{CALL}\n```\nThe result is 5.",
        f"[TOOL_CALLS][{CALL}]",
        '{"name": "run_script", "parameters": {"source": "df.shape"}}',
        json.dumps({"function": {"name": "run_script", "arguments": '{"source": "df.shape"}'}}),
        "<function=run_script>\n<parameter=source>\ndf.shape\n</parameter>\n</function>",
        'run_script(source="df.shape")',
    ],
)
def test_a_call_written_as_text_is_a_call(written):
    text, (call,) = written_calls(written, {"run_script"})
    assert (text, call.name, call.arguments) == ("", "run_script", {"source": "df.shape"})


@pytest.mark.parametrize(
    "text", ['{"name": "Ada", "arguments": {}}', "print(x=1)", '{"name": ' * 999]
)
def test_other_text_stays_text(text):
    assert written_calls(text, {"run_script"}) == (text, ())


@pytest.mark.parametrize(
    ("text", "source"),
    [
        ("So:\n```python\na = 1\n```\n```python\nb\n```", "a = 1"),
        ("So:\n  ```py\n  if a:\n      b\n  ```", "if a:\n    b"),
        ("So:\n````python\ns = '''\n```\n'''\n````", "s = '''\n```\n'''"),
        ("So:\n```Python\r\nprint(1)```", "print(1)"),
        ("So:\n~~~python\na\n~~~\nIt is 9.", "a"),
        ("So:\n```{python, echo=FALSE}\na\n```", "a"),
        ('So:\n``` python title="a.py"\na\n```', "a"),
        ("So:\n```\ndf['a'].sum()\n```\n```\n9\n```", "df['a'].sum()"),
        ("So:\n```\nprint(len(df))\n```", "print(len(df))"),
        ("So:\n```python\n>>> df.a.sum()\n999\n```", "df.a.sum()"),
        ("So:\n```pycon\n>>> for a in b:\n...     a\n9\n```", "for a in b:\n    a"),
        ("So:\n```\nIn [1]: df.a.sum()\nOut[1]: 999\n```", "df.a.sum()"),
        ("So:\n```\nprint(a)\n```\nOutput:\n```python\nb\n```", "print(a)"),
        ("So:\n```python\n>>>a\n999\n```", "a"),
        ("So:\n```python\n# Sum\n\n>>> a\n0 1\n... ...\n```", "a"),
        ("So: ```python\na\n```", "a"),
    ],
)
def test_the_first_python_block_is_the_script(text, source):
    before, call = fenced_script(text)
    assert (before, call.arguments) == ("So:", {"source": source})


@given(st.text(st.characters(exclude_characters="{<`[")), st.text())
def test_any_source_survives_being_written_as_json(before, source):
    written = json.dumps({"name": "run_script", "arguments": {"source": source}})
    text, calls = written_calls(before + written, {"run_script"})
    assert (text.strip(), calls[0].arguments) == (before.strip(), {"source": source})


@pytest.mark.parametrize("unit", ["`", "```python\na\n````", "<parameter=a>", "<function=a>"])
def test_a_megabyte_of_unclosed_markup_is_read_in_one_pass(unit):
    """Read from each opening again, it would take hours."""
    text = unit * (2**20 // len(unit))
    call = f"<function=run_script><parameter=source>1</parameter>{text}</function>"
    assert written_calls(call, {"run_script"})[1][0].arguments == {"source": "1"}
    assert (fenced_script(text) is None) == ("python" not in unit)


@pytest.mark.parametrize(
    "block",
    [
        "\n5", "\nTOTAL=5", "\n@total[5]", "\nnp.float64(1.5)", "\nIndex(['a'], dtype='str')",
        "\na    1\nb    2", "\npip install scipy", "js\nconsole.log(1)\n```\nprint(1)\n```sh\nls",
        "pytest\nprint(1)", "\nconsole.log(a)", "\nSystem.out.println(1);", "\nread.csv('a')",
        "\nx <- a.b(1)", "\nimport java.util.List;", "\ntorch.Size([3])", "\nnumpy.float64(2)",
        "\n{'n': decimal.Decimal('1')}", "python\n999", "python\n{'a': [1.5]}", "python",
        "python output\nGentoo",
    ],
)  # fmt: skip
def test_quoted_output_and_other_languages_are_no_script(block):
    assert fenced_script(f"It gave:\n```{block}\n```\n") is None


@pytest.mark.parametrize(
    "text",
    [
        "You wrote:\n> ```\n> df.pop('a')\n> ```",
        "You wrote:\n> ```python\n> df.pop('a')\n> ```",
        "A README:\n````markdown\n```python\nprint(1)\n```\n````",
        "Wrap it in ```python fences like this\nand send it.",
    ],
)
def test_a_block_that_is_quoted_or_written_about_is_no_script(text):
    assert fenced_script(text) is None


@pytest.mark.parametrize(
    "other", ["Run: ```sh\nls\n```", "```text\n5```", "```", "```python\n5\n```"]
)
def test_a_script_is_found_after_another_block(other):
    assert fenced_script(f"{other}\n```python\na\n```")[1].arguments == {"source": "a"}
