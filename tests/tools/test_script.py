import json

import pytest

from tests.support.model_server import Reply, call, script


@pytest.fixture
def trusting(start_kernel):
    return start_kernel(approve="all")


def told(kernel, model, source, **how):
    """Run one script; returns the cell's outputs and what the model was told."""
    model.will(script(source), "Done.")
    run = kernel.run(f"%agent run {len(model.requests)}", **how)
    assert run.status == "ok", run.text
    return run, [m for m in model.requests[-1]["messages"] if m["role"] == "tool"][-1]["content"]


def test_output_shows_in_the_cell_and_reaches_the_model(trusting, model):
    trusting.run("import pandas as pd\ndf = pd.DataFrame({'sales': [11, 22]})\n'mine'")
    history = "(len(In), dict(Out), _, get_ipython().execution_count)"
    length, *rest, count = trusting.value(history)
    source = (
        "import sys, asyncio\nprint('out'); print('err', file=sys.stderr)\n%time pass\n"
        "!echo shell {1 + 1}\nawait asyncio.sleep(0)\n"
        "from IPython.display import HTML\ndisplay(HTML('<b>rich words</b>'))\ndf"
    )
    run, result = told(trusting, model, source)
    for text in ("out", "err", "Wall time", "shell 2", "rich words", "22"):
        assert text in result
    assert "<table" in run.html
    assert trusting.value(history) == (length + 1, *rest, count + 1)


def test_each_steps_prints_stand_beneath_its_own_line(kernel, model):
    def printing(word, stream):
        return ("run_script", {"source": f"# {word}\nimport sys\nprint({word!r}, file={stream})"})

    batch = [printing("a", "sys.stdout"), printing("b", "sys.stderr"), printing("c", "None")]
    model.will(Reply(calls=batch), Reply(calls=[printing("d", "sys.stderr")]), "Done.")
    kernel.run("%agent /set approve all")
    run = kernel.run("print('before')\n%agent go")
    firsts = [(o.get("text") or o["data"]["text/plain"]).splitlines()[0] for o in run.outputs]
    assert firsts[:-1] == ["before", "1. a", "a", "2. b", "b", "3. c", "c", "4. d", "d", "Done."]


@pytest.mark.parametrize("vision", [True, False])
def test_a_chart_is_an_image_or_a_note_and_never_text(start_kernel, model, vision):
    source = "import matplotlib.pyplot as plt\nplt.plot([1, 2])"
    run, result = told(start_kernel(vision=vision), model, source)
    (png,) = run.data("image/png")
    assert png[:80] not in model.sent()
    assert (png.strip() in json.dumps(model.requests[-1])) is vision
    assert ("no vision" in result) is not vision


def test_hazards_end_the_step_and_not_the_kernel(trusting, model):
    for source, expected in {
        "exit()": "SystemExit",
        "import sys; sys.exit(3)": "SystemExit: 3",
        "input('name? ')": "cannot ask for input",
        "def f(): f()\nf()": "RecursionError",
        "!exit 3": "exit code 3",
        "display('a', display_id=True).update('final')": "final",
        "'shown'  # look;": "shown",
        "print('ACDEFGHIKLMNPQRSTVWY' * 28)": "ACDEF",
        "import logging; logging.basicConfig(level='INFO')": "printed nothing",
        "x = (": "SyntaxError",
        "!cat\n!printf 'a\\377b'": "a\ufffdb",
        "print('\\ud800 lone')": "? lone",
        "import base64, os; print(base64.b64encode(os.urandom(3000)).decode())": "of base64",
        "from IPython.display import HTML\nHTML('<p>' * 9_000_000)": "too large to show",
        "for n in range(5000): display(n)": "4,900 more displays",
        "print('head')\nfor _ in range(10**4): print('x' * 10**4)\nprint('tail')": "tail",
        "import jupyter_agent; jupyter_agent.ask('again')": "already running",
    }.items():
        run, result = told(trusting, model, source)
        assert expected in result
        assert len(result) < 13_000
        assert "httpx" not in run.text
        assert len(json.dumps(run.outputs)) < 200_000
    trusting.run("%agent /set script_timeout 0.2")
    swallowing = "while True:\n    try: __import__('time').sleep(9)\n    except: pass"
    assert "script_timeout" in told(trusting, model, swallowing)[1]


@pytest.mark.parametrize("tries", ["1", "10**6"])
def test_a_bare_except_cannot_swallow_stop(trusting, model, tries):
    trusting.run("import time\nrows = []")
    waits = "try: print('in', flush=True); time.sleep(60)\n    except: pass"
    model.will(script(f"for _ in range({tries}):\n    {waits}\nrows.append(1)"), "Late.")
    run = trusting.start("%agent go")
    trusting.until(run, lambda: any(output.get("text") for output in run.outputs))
    trusting.interrupt()
    assert "Stopped" in trusting.finish(run).error
    assert (trusting.value("rows"), len(model.requests)) == ([], 1)


def test_a_look_only_script_leaves_warnings_and_display_options_alone(kernel, model):
    ignoring = "('ignore', None, Warning, None, 0) in warnings.filters"
    told(kernel, model, "import pandas as pd\npd.set_option('display.max_rows', 3)")
    kernel.run("import pandas as pd, warnings\npd.set_option('display.precision', 2)")
    told(kernel, model, "warnings.filterwarnings('ignore')\npd.set_option('display.width', 200)")
    options = "[pd.get_option(f'display.{key}') for key in ('max_rows', 'precision', 'width')]"
    assert kernel.value(f"({options}, {ignoring})") == ([60, 2, 80], False)


def test_a_chart_style_needs_no_card_and_lasts_for_its_script(kernel, model):
    source = (
        "import matplotlib.pyplot as plt\nplt.style.use('ggplot')\nplt.rcParams['font.size'] = 3\n"
        "plt.plot([1])\nprint(plt.rcParams['axes.grid'])"
    )
    assert told(kernel, model, source)[1].startswith("True")
    assert kernel.value("(plt.rcParams['font.size'], plt.rcParams['axes.grid'])") == (10, False)
    assert kernel.run("plt.plot([1]);").data("image/png")


def test_a_card_tells_a_change_from_a_rebinding_and_names_the_files(kernel, model, workspace):
    kernel.run("rows, limit = [], 1")
    (workspace / "old.txt").touch()
    source = "rows.append(1)\nlimit = 2\nopen('old.txt', 'w')\nopen('new.txt', 'w')"
    (card,) = told(kernel, model, source, click=["Deny"])[0].cards[:1]
    notes = ("Overwrites limit.", "Changes rows.", "old.txt, which already", "Creates new.txt.")
    assert [note for note in notes if note not in card] == []


def test_what_a_cell_binds_is_the_users_though_the_agent_ran_it(kernel, model):
    kernel.run(
        "from jupyter_agent.session import Session\n"
        "from jupyter_agent.core.notebook import Cell\n"
        "page = Session.current().context.notebook\n"
        "type(page).live, page.set_outputs = True, lambda *_: None\n"
        "page.cells = lambda: [Cell('load', 'code', 'rows = [1]')]"
    )
    model.will(call("run_cell", id="load"), script("rows.append(2)"), "Done.")
    run = kernel.run("%agent fix it", click=["Deny"])
    assert ("Changes rows." in run.cards[0], kernel.value("rows")) == (True, [1])


def test_a_failed_script_changes_nothing(trusting, model):
    trusting.run("import pandas as pd\ndf = alias = pd.DataFrame({'a': [1, 2]})\nkept = 1")
    source = "df['a'] *= 10\ndel kept\nfit = [7]\ndf['typo']"
    run, result = told(trusting, model, source)
    assert all(text in result for text in ("line 4", "df['typo']", "KeyError", "rolled back"))
    assert "KeyError" in run.text
    assert result.endswith("Put back: df, alias, kept.")
    trusting.run("import jupyter_agent.tools.script.transaction as tool; tool.WORTH_SALVAGING = 0")
    assert told(trusting, model, "from json import loads\nfit = 1\n1 / 0")[1].endswith(
        "changed nothing.\nWhat it had computed is kept in jupyter_agent.salvage: fit."
    )
    assert "in the kernel: df, alias" in told(trusting, model, "fit = [7]\nopen('df.csv')")[1]
    assert trusting.value("(alias.a.tolist(), kept, 'fit' in globals())") == ([1, 2], 1, False)
    assert trusting.value("__import__('jupyter_agent').salvage['fit']") == [7]


def test_undo_takes_back_turns_but_not_the_users_later_work(kernel, model):
    kernel.run("import pandas as pd\ndf = pd.DataFrame({'a': [1, 2, 3]})\nlimit = 1")
    run, result = told(kernel, model, "df = pd.DataFrame({'a': [9]})", click=["Allow once"])
    assert "Overwrites df" in run.cards[0]
    assert "3 → 1 row" in run.text
    assert "3 → 1 row" in result
    told(kernel, model, "limit = 2\ndf['b'] = 0", click=["Allow in-memory changes"])
    told(kernel, model, "df['c'] = 0")
    kernel.run("limit = 50")
    kernel.run("%agent /undo")
    assert "Not put back: limit" in kernel.run("%agent /undo", headless=True).text
    kernel.run("%agent /undo")
    assert kernel.value("(df.to_dict('list'), limit)") == ({"a": [1, 2, 3]}, 50)
    assert "no turn" in kernel.run("%agent /undo").text
    told(kernel, model, "open('f.txt', 'w').close()", click=["Allow once"])
    assert "df['b']" not in json.dumps(model.requests[-1])
    assert "files" in kernel.run("%agent /undo").text


def test_scratch_names_are_the_agents_until_a_cell_uses_them(kernel, model):
    told(kernel, model, "from IPython.display import display\ntop = 1")
    model.will("Fine.")
    kernel.run("%agent what is top?")
    told(kernel, model, "top = 2")
    kernel.run("print(top)")
    told(kernel, model, "top = 3", click=["Deny"])
    kernel.run("%agent /set approve strict")
    told(kernel, model, "print(1)", click=["Allow once"])


def test_the_agents_own_frame_changes_with_a_receipt_an_undo_and_a_rollback(kernel, model):
    def weights():
        return kernel.value("cars.weight.fillna(-1).tolist()")

    told(kernel, model, "import pandas as pd\ncars = pd.DataFrame({'weight': [2.0, None]})")
    halving = "cars.dropna(inplace=True)\ncars['weight'] /= 2"
    assert "2 → 1 row" in told(kernel, model, halving)[0].text
    assert "rolled back" in told(kernel, model, "cars['weight'] *= 5\ncars['typo']")[1]
    assert weights() == [1.0]
    kernel.run("%agent /undo\n%agent /undo")
    assert weights() == [2.0, -1]

    told(kernel, model, "cars = cars.head(1)")
    kernel.run("%agent /undo")
    told(kernel, model, "cars = cars.head(1)")  # an undo leaves it the agent's
    kernel.run("%agent /mode discuss")
    assert "Changes cars" in told(kernel, model, halving, click=["Deny"])[0].cards[0]
    model.will(script("copy = cars.copy()"), script("copy['weight'] = 0"), "Done.")
    assert kernel.run("%agent try it on a copy").status == "ok"
    assert (weights(), kernel.value("'copy' in globals()")) == ([2.0], False)


def test_keys_reach_no_request_and_no_output(start_kernel, model):
    key = "planted-0123456789abcdef"
    kernel = start_kernel(approve="all", api_key=key, env={"WAREHOUSE_PASSWORD": key[::-1]})
    kernel.run("import os\nheld = os.environ['WAREHOUSE_PASSWORD']")
    source = "k = os.environ['JUPYTER_AGENT_API_KEY']\nprint(k); display([held]); int(k)"
    run, _ = told(kernel, model, source)
    model.will(Reply(f"Bad key {key}", status=401))
    refused = kernel.run("%agent again")
    assert (refused.status, refused.error.count("\n")) == ("error", 0)
    everything = json.dumps([run.outputs, refused.outputs, model.requests])
    assert key not in everything
    assert key[::-1] not in everything


def test_the_model_recovers_from_bad_calls(kernel, model):
    kernel.run("sales = [1, 2]")
    model.will(
        call("run_script", code="1"),
        call("inspect_variable", name="sale"),
        call("run_python", source="1"),
        call("inspect_variable", name="sales"),
        Reply(calls=[("run_script", {"source": "cut = 1"})], finish="length"),
        "Done.",
    )
    assert kernel.run("%agent go").status == "ok"
    hints = ["`source` is missing", "Did you mean sales?", "no tool named", "list", "token limit"]
    assert all(hint in model.last_message(n) for n, hint in enumerate(hints, 1))
    assert not kernel.value("'cut' in globals()")


def test_a_sub_agent_shares_the_gate_and_undo_but_not_the_context(kernel, model):
    kernel.run("rows = 1")
    model.will(
        call("delegate", task="Double rows."),
        call("delegate", task="Go deeper."),
        script("rows = rows * 2"),
        "Rows is now 2.",
        "Done.",
    )
    run = kernel.run("%agent a private remark", click=["Allow once"])
    assert "private remark" not in model.sent(1)
    assert ("(delegate)" in model.sent(0), "(delegate)" in model.sent(1)) == (True, False)
    assert "a sub-agent cannot delegate" in model.last_message(2)
    assert model.last_message() == "Rows is now 2."
    assert "rows * 2" not in json.dumps(model.requests[-1])
    assert ("ja-group" in run.html, kernel.value("rows")) == (True, 2)
    kernel.run("%agent /undo")
    assert kernel.value("rows") == 1


def test_wide_tables_reach_the_model_whole_and_repeated_warnings_once(trusting, model):
    source = (
        "import pandas as pd, polars as pl\nimport logging, warnings\n"
        "wide = {f'col_{n}': [n + 700] for n in range(35)}\n"
        "print(pl.DataFrame(wide)); warnings.simplefilter('always')\n"
        "for _ in range(106):\n"
        "    logging.getLogger('fonts').warning('findfont: no Nope')\n"
        "    warnings.warn('no glyph')\n"
        "pd.DataFrame(wide).head()"
    )
    run, result = told(trusting, model, source)
    assert all(result.count(f"{n + 700}") >= 2 for n in range(35)) and "col_17" in result
    assert "came 106 times: findfont: no Nope]" in result and "106 times: no glyph]" in result
    assert result.count("findfont") == 2 and run.text.count("UserWarning: no glyph") == 1
    assert trusting.value("('…' in str(pl.DataFrame(wide)), '...' in str(pd.DataFrame(wide)))") == (
        True,
        True,
    )


def test_loop_variables_stay_out_of_sight_until_tidy_drops_them(trusting, model):
    source = "sums = []\nfor step_no in range(3):\n    partial = step_no * 2\n    kept = 1\n"
    _, result = told(trusting, model, source + "    sums.append(partial)")
    assert "sums" in result and "step_no" not in result and "partial" not in result
    trusting.run("kept")  # which makes it the user's
    model.will("Yes.")
    trusting.run("%agent --fresh ready?")
    assert "- sums:" in model.last_message() and "step_no" not in model.last_message()
    assert "Deleted 2 scratch names" in trusting.run("%agent /tidy").text
    assert trusting.value("sorted({'sums', 'kept', 'partial'} & {*globals()})") == ["kept", "sums"]
    assert "no loop variables" in trusting.run("%agent /tidy").text
    assert "sums" in trusting.run("%agent /undo\n%agent /undo").text  # with nothing to ask
