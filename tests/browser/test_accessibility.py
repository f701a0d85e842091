"""axe-core, from the extension's development packages, on the panel and each kind of card."""

import pytest
from playwright.sync_api import expect

from tests.support.lab import BUNDLE
from tests.support.model_server import Reply, call, script

pytestmark = pytest.mark.browser

AXE = BUNDLE.parent / "node_modules/axe-core/axe.min.js"
OURS = ".ja-sidebar, .ja-card, .ja-inline, .ja-added, .ja"
SOURCE = "import pandas as pd\ndf = pd.DataFrame({'a': [1, 2, 3]})  # three rows\nlen(df)"
ANSWER = "There are 2, or 17.3%.\n\n|a|b|\n|-|-|\n|2|3|\n\n```python\nprint(df, 'x')  # all\n```"


def serious_faults(tab):
    # JupyterLab's body has no height, so axe would take all text for hidden and skip its contrast.
    tab.page.add_style_tag(content="body { height: 100vh }")
    tab.page.evaluate(f"if (!window.axe) {{ {AXE.read_text()} }}; null")
    found = tab.page.evaluate("ours => axe.run(ours)", OURS)
    checked = {rule["id"]: rule["nodes"] for rule in found["passes"]}
    assert len(checked["color-contrast"]) > 5
    return {
        (rule["id"], node["html"][:80], node["failureSummary"][:220])
        for rule in found["violations"]
        for node in rule["nodes"]
        if rule["impact"] in ("serious", "critical")
    }


@pytest.mark.heavy
@pytest.mark.skipif(not AXE.exists(), reason="Run npm ci in labextension.")
@pytest.mark.parametrize("theme", ["JupyterLab Light", "JupyterLab Dark"])
def test_axe_finds_nothing_serious(lab, model, theme):
    tab = lab.open(SOURCE).show_sidebar()
    tab.command("apputils:change-theme", theme=theme)
    expect(tab.page.locator("body")).to_have_attribute("data-jp-theme-name", theme)
    expect(tab.page.locator("#jupyterlab-splash")).to_have_count(0)
    tab.run(0)
    faults, card = serious_faults(tab), tab.sidebar.locator(".ja-card")
    model.will(
        call("edit_cell", id=tab.json()["cells"][0]["id"], source=SOURCE.replace("three", "3")),
        script("df = df[df.a > 1] * 2  # the larger\nprint('kept', len(df))"),
        call("question", question="Which **rows**?", options=["All", "Some"]),
        script("df.nothing"),
        *[ANSWER] * 2,
    )
    tab.type("tidy up")
    for text, answer in (("Edit cell", "Deny"), ("Apply this", "Allow once"), ("Which", "All")):
        expect(card).to_contain_text(text)
        for fold in card.locator("summary, .ja-more").all():
            fold.click()
        faults |= serious_faults(tab)
        for more in card.locator(".ja-more").all():
            more.click()
        tab.click(answer, tab.sidebar)
    tab.expect_turns("tidy up")
    faults |= serious_faults(tab)
    model.replies[:] = [Reply("No.", status=400)]
    tab.say("and again")
    faults |= serious_faults(tab)
    tab.type("/model choose")
    expect(card).to_contain_text("Choose a model")
    faults |= serious_faults(tab)
    tab.click("Stop", tab.sidebar)
    assert not faults, "\n".join(map(str, faults))
