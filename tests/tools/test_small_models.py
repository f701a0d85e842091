import pandas as pd
import pytest

from jupyter_agent.tools.small_models import with_format, with_imports, without_reloading
from tests.support.model_server import call, script

BLOCK = "Here is how:\n```python\nprint(6 * 7)\n```"
TABLE = "import pandas as pd; t = pd.DataFrame({'rain': [1, None], 'a': [3, 4]})"


def test_a_small_model_that_only_writes_code_is_asked_in_code_mode_from_then_on(
    start_kernel, model
):
    kernel = start_kernel(tier="B")
    model.will(BLOCK, "I cannot say.")
    kernel.run("%agent multiply")
    assert (bool(model.tools(0)), model.tools(1)) == (True, [])

    model.will(BLOCK, BLOCK, "It is 42.")  # code mode did not work either, so tools come first
    run = kernel.run("%agent multiply again")
    assert "run_script" in model.tools(2)
    assert (model.last_message(), "It is 42." in run.text) == ("Output:\n42", True)

    model.will(BLOCK, "Still 42.")
    assert "Still 42." in start_kernel(tier="B").run("%agent multiply").text
    assert model.tools(-2) == []


def test_a_block_is_only_an_example_from_any_other_model(kernel, model):
    def requests_for_a_block():
        before = len(model.requests)
        model.will("```python\nran = True\n```")
        assert kernel.run("%agent show me how").status == "ok"
        return len(model.requests) - before

    assert requests_for_a_block() == 1
    kernel.run("%agent /set tier B")
    kernel.run("%agent /set loop native")
    assert requests_for_a_block() == 1
    kernel.run('%agent /set loop ""')
    model.will(script("print(1)"), "One.")
    kernel.run("%agent print one")
    assert requests_for_a_block() == 1
    assert kernel.value("'ran' in globals()") is False


def test_calling_a_tool_only_to_read_proves_nothing(start_kernel, model):
    kernel = start_kernel(tier="B")
    kernel.run(TABLE)
    model.will(call("inspect_variable", name="t"), BLOCK, BLOCK, "It is 42.")
    assert "It is 42." in kernel.run("%agent multiply").text


def test_a_small_model_checks_once_with_code_and_keeps_a_format(start_kernel, model):
    kernel = start_kernel(loop="code")
    kernel.run(TABLE)
    model.will("Paris is a city.")
    assert kernel.run("%agent What is Paris?").status == "ok"

    model.will("wind and sun.", "```python\nprint(t.isna().any())\n```", "Only rain.")
    assert "Only rain." in kernel.run("%agent Which columns have gaps?").text
    assert "Run Python code on `t`" in model.last_message(-2)

    model.will("```python\nsums = t.sum()\n```", "Done.")
    kernel.run("%agent Add them up")
    assert "sums is:\nrain    1.0\na       7.0" in model.last_message()

    model.will("About 5.", "Still about 5.")
    assert kernel.run("%agent How much rain fell?").status == "ok"

    model.will("```python\nprint(f'@total[{t.a.sum()}]')\n```", "The total is 7.")
    kernel.run("import jupyter_agent; turn = jupyter_agent.ask('Sum a. Format: @total[n]')")
    assert (kernel.value("turn.answer"), model.replies) == ("@total[7]", [])

    model.will("```python\nprint(np.sum(t.a))\n```", "It is 7.", "Just 7.")
    assert kernel.run("%agent Sum a again. Format: @total[n]").status == "ok"
    assert model.last_message().endswith("in the stated format: @total[…]")
    assert "import numpy as np\nprint(np.sum(t.a))\n```\nOutput:\n7" in model.sent()


@pytest.mark.parametrize(
    "source",
    ["pd.NA", "import numpy as np; np.pi", "stats = {}; stats.items()", "lambda np: np.x", "np.("],
)
def test_a_name_that_is_defined_is_never_imported_over(source):
    assert with_imports(source, {"pd"}) == source


@pytest.mark.parametrize(
    ("prompt", "output", "answer", "kept"),
    [
        ("as @a[x] @b[y]", "@a[1] @b[2]\n", "a is 1 and @b[2]", "@a[1] @b[2]"),
        ("as @a[x]\n@b[y]", "@a[1]\n@b[2]", "1 and 2", "@a[1]  \n@b[2]"),
        ("say mean=<n>", "mean=3.5", "The mean is 3.5.", "mean=3.5"),
        ("like Total rows: N", "Total rows: 9", "There are 9.", "Total rows: 9"),
        ('as {"n": int}', '{"n": 9}', "There are 9.", '{"n": 9}'),
        ("why? End with @a[x]", "@a[1]", "Because.\n\nIt is 1.", "Because.\n\nIt is 1.\n\n@a[1]"),
        ("as @a[x], rounded", "@a[1.234]", "So @a[1.2]", "So @a[1.2]"),
        ("what is the mean?", "mean: 3.5", "It is 3.5.", "It is 3.5."),
        ("as @a[x]", "   x\n0  1\n@a[1]", "It is 1.", "It is 1."),
        ("as @a[x]", "", "Nothing.", "Nothing."),
    ],
)
def test_a_stated_format_that_the_script_printed_is_kept(prompt, output, answer, kept):
    assert with_format(prompt, output, answer) == kept


def test_only_an_imagined_file_of_a_loaded_table_is_not_read(tmp_path, monkeypatch):
    def mended(name, file, prompt=""):
        source = f'{name} = pd.read_csv("{file}")  # load\nx'
        return without_reloading(source, prompt, {"birds": pd.DataFrame()}).replace(source, "kept")

    monkeypatch.chdir(tmp_path)
    assert mended("birds", "birds.csv") == "x"
    assert mended("df", "birds.csv") == "df = birds.copy()\nx"
    assert mended("birds", "other.csv") == mended("birds", "birds.csv", "load birds.csv") == "kept"
    (tmp_path / "birds.csv").touch()
    assert mended("birds", "birds.csv") == "kept"
