"""The page by keyboard alone: each control can be reached, shows the focus and hands it on."""

import pytest
from playwright.sync_api import expect

from tests.support.model_server import call, script

pytestmark = [pytest.mark.browser, pytest.mark.heavy]

MOST_TABS = 40
ANSWER = "Like this:\n```python\nprint('from', 'the block')\n```"
HAS_FOCUS = "node => node === document.activeElement"
SHOWS_FOCUS = """node => {
    const { outlineStyle, outlineWidth } = getComputedStyle(node);
    return node.matches('input, textarea') || (outlineStyle !== 'none' && outlineWidth !== '0px');
}"""


def button(within, name):
    return within.get_by_role("button", name=name, exact=True).first


def reach(control, key="Tab"):
    expect(control).to_be_visible()
    for _ in range(MOST_TABS):
        if control.evaluate(HAS_FOCUS):
            assert control.evaluate(SHOWS_FOCUS), f"{control} does not show the focus."
            return
        control.page.keyboard.press(key)
    pytest.fail(f"{key} never reaches {control}.")


def use(control, key="Tab", press="Enter"):
    reach(control, key)
    control.page.keyboard.press(press)


def send(tab, text):
    expect(tab.input).to_be_focused()
    expect(button(tab.sidebar, "Send")).to_be_enabled()
    tab.page.keyboard.type(text)
    tab.page.keyboard.press("Enter")


def expect_focus_in(area):
    expect(area.and_(area.page.locator(":focus-within"))).to_have_count(1)


def test_the_sidebar(lab, model):
    tab = lab.open("n = 1")
    tab.run(0)
    keys, side = tab.page.keyboard, tab.sidebar
    model.will(script("n += 1"), ANSWER)
    keys.press("ControlOrMeta+Shift+Y")
    send(tab, "add one")
    use(button(side, "More"))
    use(button(side, "Allow always"))
    tab.expect_turns("add one")
    expect(tab.input).to_be_focused()

    keys.press("Escape")
    use(side.locator(".ja-step > summary"))
    reach(button(side, "Insert as cell"))
    use(button(side, "Copy"))
    use(button(side, "Insert"))
    tab.until(lambda: "print('from', 'the block')" in tab.sources())
    expect(button(side, "Insert")).to_be_focused()
    use(button(side, "Run"))
    expect(tab.exchanges.last).to_contain_text("from the block")
    tab.expect_turns("add one", "Run the code from the answer.")
    use(tab.exchanges.first.locator(".ja-footer summary"))
    expect(tab.exchanges.first.get_by_text("compatible:scripted")).to_be_visible()
    use(button(tab.exchanges.first, "Undo"))
    tab.expect_turns("Run the code from the answer.")
    expect(tab.input).to_be_focused()  # the button has gone, with its turn

    for control in (
        side.locator(".ja-mode"),
        side.get_by_role("switch", name="Agent"),
        button(side, "Attach images"),
        button(side, "Send"),
        side.get_by_label("Model"),
        side.get_by_role("switch", name="Suggest"),
    ):
        reach(control)
    reach(tab.input, "Shift+Tab")
    keys.press("Escape")
    use(button(side, "New conversation"), "Shift+Tab")
    use(button(tab.page, "Remove and start again"))
    expect(side.locator(".ja-welcome")).to_be_visible()
    expect(tab.input).to_be_focused()


def test_suggested_prompts_stop_and_the_set_up_card(lab, model):
    tab = lab.open("import pandas as pd\ndf = pd.DataFrame({'a': [1, 2]})")
    tab.run(0)
    keys, side = tab.page.keyboard, tab.sidebar
    model.will(script("print('begun', flush=True)\nwhile True: pass"))
    keys.press("ControlOrMeta+Shift+Y")
    expect(side.locator(".ja-suggestions button").first).to_be_visible()
    keys.press("Escape")
    use(side.locator(".ja-suggestions button").first)
    expect(tab.input).to_be_focused()
    expect(side.locator(".jp-RenderedText").get_by_text("begun")).to_be_visible()
    use(side.locator(".ja-stop"))
    expect(side.locator(".ja-stop")).to_be_hidden()
    expect(tab.input).to_be_focused()

    send(tab, "/model choose ")
    card = side.locator(".ja-card")
    reach(card.get_by_role("textbox"))
    keys.type("compatible:typed")
    keys.press("Enter")
    expect(side.get_by_label("Model")).to_have_value("compatible:typed")
    expect(tab.input).to_be_focused()
    for saved in lab.server.home.rglob("jupyter_agent/settings.json"):
        saved.unlink()


def test_a_turn_in_a_cell_its_marks_and_fix_with_agent(lab, model):
    tab = lab.open("n = 1", "m = n * 2", "%agent add one", "1 / 0")
    keys, cells, ids = tab.page.keyboard, tab.cells, [c["id"] for c in tab.json()["cells"]]
    model.will(script("print(m)\nm += 1"), ANSWER)
    tab.panel("panel.content.activate()")
    for _ in range(3):
        keys.press("Shift+Enter")
    expect(button(cells.nth(2), "More")).to_be_visible()
    keys.press("ControlOrMeta+Shift+Y")
    reach(cells.nth(2).get_by_role("group", name="Code"), "Shift+Tab")  # so that it can scroll
    use(button(cells.nth(2), "Allow once"), press="Space")
    tab.expect_turns("add one")
    expect_focus_in(cells.nth(3))

    keys.press("ArrowUp")
    use(cells.nth(2).locator(".ja-step > summary"))
    expect(button(cells.nth(2), "Insert as cell")).to_be_visible()
    use(button(cells.nth(2), "Copy"))
    expect(tab.page.get_by_text("Copied.")).to_be_visible()
    expect(button(cells.nth(2), "Copy")).to_be_focused()

    tab.run(3)
    model.will(call("edit_cell", id=ids[3], source="1 / 2"), "Mended.")
    use(button(cells.nth(3), "Fix with agent"))
    expect(cells.nth(3).locator(".ja-added")).to_be_visible()
    keys.press("ControlOrMeta+Shift+Y")
    use(button(cells.nth(3), "Accept and run"))
    expect(cells.nth(3)).to_contain_text("0.5")
    tab.expect_turns("add one", f"Fix the ZeroDivisionError in cell 4 ({ids[3][:8]}).")
    expect_focus_in(cells.nth(3))

    tab.write(0, "n = 5")
    tab.run(0)
    use(button(cells.nth(1), "Run out-of-date cells"))
    expect(cells.nth(1).locator(".ja-stale")).to_have_count(0)
    expect_focus_in(tab.notebook)
    assert tab.value("m") == "11"
