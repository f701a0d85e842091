import pytest
from playwright.sync_api import expect

from tests.support.model_server import call, script

pytestmark = pytest.mark.browser

DELAY = """() => {
    const send = (window.promptSend ??= WebSocket.prototype.send);
    WebSocket.prototype.send = function (data) { setTimeout(() => send.call(this, data), 100); };
}"""
NO_DELAY = "() => { WebSocket.prototype.send = window.promptSend; }"


def test_a_card_works_by_keyboard_over_a_slow_connection(lab, model):
    tab = lab.open("n = 1")
    tab.run(0)
    keys, card = tab.page.keyboard, tab.sidebar.locator(".ja-card")

    def ask(reply, focused):
        model.will(reply, f"Reply to {len(model.requests)}.")
        tab.type("go")
        expect(card.get_by_role("button", name=focused)).to_be_in_viewport(ratio=1)
        keys.press("Tab")
        expect(card.get_by_role("button", name=focused)).to_be_focused()

    def ended():
        expect(card).to_have_count(0)
        expect(tab.input).to_be_focused()
        expect(tab.sidebar.locator('.ja-exchange[aria-busy="true"]')).to_have_count(0)
        return model.last_message()

    tab.show_sidebar()
    tab.page.evaluate(DELAY)
    for typed, told in (
        ("only rows above 1500", "reason: only rows above 1500"),
        ("", "denied"),
        ("yes", "1 → 71"),
    ):
        ask(script("n += 1\n" * 70), "Allow once")
        expect(card.get_by_role("textbox")).to_be_hidden()
        expect(card.get_by_role("button", name="Allow always")).to_be_hidden()
        keys.press("Tab")
        keys.press("Enter")
        expect(card.get_by_role("textbox")).to_be_focused()
        keys.type(typed)
        keys.press("Enter")
        assert told in ended()
    ask(call("question", question="In **which** unit?", options=["`EUR`", "USD"]), "EUR")
    expect(card.locator("strong")).to_have_text("which")
    keys.press("Enter")
    assert "EUR" in ended()
    tab.page.evaluate(NO_DELAY)


@pytest.mark.heavy
def test_a_card_in_a_cell_outlives_cleared_output_and_a_reload(lab, model):
    tab = lab.open("n = 1", "%agent add one", "%agent add two", "%agent add three")
    tab.run(0)
    model.will(
        *(each for n in (1, 2, 3) for each in (script(f"n += {n}"), f"Added, {'abc'[n - 1]}."))
    )
    allow = tab.notebook.get_by_role("button", name="Allow once")

    tab.run(1, wait=False)
    expect(allow).to_be_visible()
    tab.page.keyboard.press("ControlOrMeta+Shift+Y")
    expect(allow).to_be_focused()
    tab.page.keyboard.press("Enter")
    expect(tab.cells.nth(1)).to_contain_text("Added, a.")
    assert tab.panel("panel.node.contains(document.activeElement)")

    tab.run(2, wait=False)
    expect(allow).to_be_visible()
    tab.command("notebook:clear-cell-output")
    tab.click("Allow once", tab.sidebar)
    tab.expect_turns("add one", "add two")
    expect(tab.cells.nth(2)).to_contain_text("Added, b.")
    expect(tab.cells.nth(2).locator(".jp-Cell-outputArea")).to_contain_text("n: 2 → 4")
    expect(tab.cells.nth(2)).not_to_contain_text("Waiting for you")

    tab.run(3, wait=False)
    expect(allow).to_be_visible()
    tab.save()
    tab.reload()
    tab.click("Allow once", tab.sidebar)
    expect(tab.cells.nth(3)).to_contain_text("Added, c.")
    expect(tab.cells.nth(3)).not_to_contain_text("Waiting for you")
    assert tab.value("n") == "7"


@pytest.mark.heavy
def test_code_on_a_narrow_card_wraps_between_names(lab, model):
    source = "text = text.removeprefix('region_name').removesuffix('total_revenue').capitalize()"
    model.will(script(source), "Done.")
    tab = lab.open("text = 'a'")
    tab.run(0)
    tab.show_sidebar().type("tidy it")
    code = tab.sidebar.locator(".ja-card .ja-body code")
    expect(code).to_have_text(source)
    lines_of_each_name = """code => {
        const texts = document.createTreeWalker(code, NodeFilter.SHOW_TEXT), lines = [];
        while (texts.nextNode()) for (const name of texts.currentNode.data.matchAll(/\\w+/g)) {
            const range = new Range();
            range.setStart(texts.currentNode, name.index);
            range.setEnd(texts.currentNode, name.index + name[0].length);
            lines.push(range.getClientRects().length);
        }
        return lines;
    }"""
    assert set(code.evaluate(lines_of_each_name)) == {1}
    tab.click("Allow once", tab.sidebar)


@pytest.mark.heavy
def test_a_command_is_not_taken_for_the_answer_to_a_card(lab, model):
    tab = lab.open("n = 1").show_sidebar()
    model.will(call("question", question="Which folder?", options=["here", "there"]), "Done.")
    tab.type("save it")
    expect(tab.sidebar.locator(".ja-card")).to_contain_text("Which folder?")
    tab.type("/mode normal")
    expect(tab.sidebar).to_contain_text("The agent is waiting for your answer.")
    expect(tab.input).to_have_value("/mode normal")
    tab.type("/exports")
    tab.expect_turns("save it")
    assert "/exports" in model.last_message()
