import json

from tests.support.model_server import script

DATA = (
    "import jupyter_agent, numpy as np, pandas as pd\n"
    "df = alias = pd.DataFrame({'x': [1, 2, 3], 'g': list('aab')})\nfactor = 10"
)
# A widget whose callback runs while the card waits, as a slider's does.
WIDGET = (
    "import ipywidgets\nhook = ipywidgets.Text()\n"
    "hook.observe(lambda change: exec(change.new, globals()), 'value')"
)


def meanwhile(kernel, hook, code):
    kernel.send_comm(hook, {"method": "update", "state": {"value": code}})


def test_the_card_leads_with_the_effect_and_deny_leaves_nothing(kernel, model, send):
    kernel.run(DATA)
    source = "df.drop(0, inplace=True)\nmade = 1\nprint('out' + 'put')"
    run, _ = send(kernel, source, click=["Deny"])
    assert run.cards[0].index("3 → 2 rows") < run.cards[0].index("df.drop")
    assert "output" not in run.text + json.dumps(model.requests[-1]["messages"][1:])
    state = "(len(alias), 'made' in globals(), dict(jupyter_agent.salvage))"
    assert kernel.value(state) == (3, False, {})

    run, result = send(kernel, source, click=["Allow once"])
    assert (run.text.count("output\n"), "output" in result, "3 → 2 rows" in result) == (
        1,
        True,
        True,
    )
    assert kernel.value(state) == (2, True, {})
    kernel.run("%agent /undo")
    assert kernel.value(state) == (3, False, {})

    run, result = send(kernel, "df['x'] = 0\ndf['typo']")  # nothing is left to approve
    assert ("KeyError" in result, kernel.value("df.x.tolist()")) == (True, [1, 2, 3])

    for setting in ("/set approve strict", "/set approve ask\n%agent /mode discuss"):
        kernel.run(f"%agent {setting}")
        assert "3 → 2" not in send(kernel, source, click=["Deny"])[0].cards[0]


def test_a_result_is_installed_only_while_its_inputs_are_the_same(kernel, model):
    def ask(source):
        model.will(script(source), "Done.")
        run = kernel.start(f"%agent go {len(model.requests)}", cell=f"c{len(model.requests)}")
        assert kernel.until(run, lambda: False) == "card"
        return run

    kernel.run(f"{DATA}\n{WIDGET}")
    hook = kernel.value("hook.model_id")
    run = ask("factor = float(np.random.default_rng().random())\ndf['x'] = 0")
    meanwhile(kernel, hook, "seen = (df.x.tolist(), factor)")
    kernel.click(run, "Allow once")
    kernel.finish(run)
    assert kernel.value("seen") == ([1, 2, 3], 10)
    assert f"10 → {kernel.value('factor'):.6g}" in run.cards[0]  # so it ran once
    kernel.run("%agent /undo")
    assert kernel.value("(len(seen), factor)") == (2, 10)

    for change, expected in (("factor = 2", [2, 4, 6]), ("df.loc[0, 'x'] = 50", [100, 8, 12])):
        run = ask("df['x'] *= factor")
        meanwhile(kernel, hook, change)
        kernel.click(run, "Allow once")
        kernel.finish(run, click=["Allow once"])
        assert "changed while the last card waited" in run.cards[1]
        assert kernel.value("alias.x.tolist()") == expected

    run = ask("df['x'] = -1\nprint('out' + 'put')")
    kernel.click(run, "Stop")
    assert "output" not in kernel.finish(run).text
    assert kernel.value("(df.x.tolist(), dict(jupyter_agent.salvage))") == ([100, 8, 12], {})


def test_stop_during_the_trial_leaves_nothing(kernel, model):
    kernel.run(DATA)
    model.will(script("df['x'] = 0\nprint('out' + 'put')\nwhile True: pass"), "Stopped.")
    run = kernel.start("%agent go", cell="c")
    kernel.until(run, lambda: "Running… " in run.text)  # its clock shows after two seconds
    kernel.interrupt()
    assert not kernel.finish(run).cards
    assert kernel.value("(df.x.tolist(), dict(jupyter_agent.salvage))") == ([1, 2, 3], {})
    kernel.run("%agent /continue")
    assert "output" not in json.dumps(model.requests[-1]["messages"][1:])
