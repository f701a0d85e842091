"""The Run button beneath a code block that an answer only shows."""

import pytest
from playwright.sync_api import expect

pytestmark = [pytest.mark.browser, pytest.mark.heavy]

ANSWER = "Look:\n```python\nprint(x < 3)\n```\nThen:\n```python\nx *= 10\n```\n```sh\nls\n```"
COUNT_CARDS = """() => {
    window.cardsDrawn = new Set();
    const note = () => document.querySelectorAll('.ja-card').forEach(card => cardsDrawn.add(card));
    new MutationObserver(note).observe(document.body, { childList: true, subtree: true });
}"""


def test_a_block_runs_only_on_a_click_and_through_the_gate(lab, model):
    tab = lab.open("x = 2", "%agent how would I scale x?")
    model.will(ANSWER)
    tab.run(0)
    tab.run(1)
    buttons = tab.page.locator(".jp-Notebook .ja-action[name=run]")
    expect(buttons).to_have_count(2)
    assert tab.value("x") == "2"

    buttons.nth(1).click()
    tab.click("Allow once", tab.sidebar)
    tab.expect_turns("how would I scale x?", "Run the code from the answer.")
    assert (tab.value("x"), len(model.requests)) == ("20", 1)
    assert tab.sources()[-1] == "x *= 10"

    tab.restart()
    tab.page.evaluate(COUNT_CARDS)
    buttons.nth(0).click()  # it only looks, but this kernel cannot know who wrote it
    expect(tab.page.locator(".ja-card")).to_contain_text("stored in the notebook")
    tab.click("Deny", tab.sidebar)
    expect(tab.page.get_by_text("The code was not run.")).to_be_visible()
    assert tab.page.evaluate("cardsDrawn.size") == 1
