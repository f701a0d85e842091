"""Ghost text in real Chromium, from a scripted model behind HTTP."""

import re
import select
import socket
import threading
import time

import pytest
from playwright.sync_api import expect

from tests.support.model_server import Reply

pytestmark = pytest.mark.browser

SETUP = """import pandas as pd
sales = pd.DataFrame({'net_eur': [77177.5, 2.0], 'shop': ['Plantville', 'York']})
db_password = 'hunter2-planted'"""


@pytest.fixture
def tab(lab):
    tab = lab.open(SETUP.replace("77177.5", "77177 + .5").replace("Plantv", "Plant' 'v"), "")
    lab.model.fallback = ""
    tab.run(0)
    tab.ghost = tab.notebook.locator(".jp-GhostText")
    yield tab
    for saved in lab.server.home.rglob("jupyter_agent/settings.json"):
        saved.unlink()


def type_in_cell(tab, text):
    tab.cells.nth(1).locator(".cm-content").click()
    tab.page.keyboard.press("End")
    tab.wait_for_kernel()
    tab.page.keyboard.insert_text(text)


def switch_on(tab):
    switch = tab.show_sidebar().sidebar.get_by_role("switch", name="Suggest")
    expect(switch).not_to_be_checked()
    switch.click()
    expect(switch).to_be_checked()
    return switch


def has_hung_up(model):
    line = model.connections[-1]
    readable = line.fileno() < 0 or select.select([line], [], [], 0)[0]
    return readable and (line.fileno() < 0 or not line.recv(1, socket.MSG_PEEK))


def test_the_switch_brings_ghost_text_that_knows_the_columns(tab, model):
    switch = switch_on(tab)
    model.will(Reply("```python\nsales['net_eur'].sum()\n```", tokens=(321, 9)))
    type_in_cell(tab, "sales['n")
    expect(tab.ghost).to_have_text("et_eur'].sum()")
    assert "sales['n<cursor>" in model.sent() and "Plantville" in model.sent()
    assert "hunter2" not in model.sent()
    tab.page.keyboard.type("et")
    expect(tab.ghost).to_have_text("_eur'].sum()")
    assert len(model.requests) == 1
    tab.page.keyboard.press("Tab")
    tab.until(lambda: tab.sources()[1] == "sales['net_eur'].sum()")
    switch.click()
    expect(switch).not_to_be_checked()
    tab.say("/cost")
    expect(tab.exchanges.last).to_contain_text(re.compile(r"inline completion: \d requests?, "))


@pytest.mark.heavy
def test_typing_on_or_running_a_cell_hangs_up(tab, model):
    switch_on(tab)
    never = threading.Event()
    model.will(Reply("sales.stale()", hold=never), lambda _: never.wait(60) and "late")
    type_in_cell(tab, "sales.")
    tab.until(lambda: model.requests)
    tab.page.keyboard.type("h")
    tab.until(lambda: len(model.requests) == 2)
    assert not has_hung_up(model)  # and the first was cut, since only one is made at a time
    tab.run(0)  # which would not end if it waited for the model
    tab.until(lambda: has_hung_up(model))
    never.set()
    expect(tab.ghost).to_have_count(0)


@pytest.mark.heavy
def test_off_it_loads_nothing_and_a_saved_model_needs_no_sidebar(tab, model):
    type_in_cell(tab, "sales.")
    tab.until(
        lambda: tab.value("'jupyter_agent.completion' in __import__('sys').modules") == "True"
    )
    assert tab.value("'jupyter_agent.session' in __import__('sys').modules") == "False"
    assert not model.requests
    tab.say("/set completion_model compatible:tiny --save")
    tab.page.evaluate("jupyterapp.shell.collapseRight()")
    tab.restart()
    model.will("sales.head()")
    type_in_cell(tab, "h")
    expect(tab.ghost).to_have_text("ead()")
    assert model.requests[-1]["model"] == "tiny"


@pytest.mark.heavy
def test_a_column_added_between_cells_is_known_and_nothing_is_asked_before_the_pause(tab, model):
    switch_on(tab)
    arrivals = []
    model.will("sales.shop", lambda _: arrivals.append(time.time()) or "sales.shop.late")
    type_in_cell(tab, "sales.s")
    expect(tab.ghost).to_have_text("hop")
    tab.value("sales.insert(0, 'added_quietly', 1)")  # as a widget's callback would: no cell runs
    tab.wait_for_kernel()
    typed_after = time.time()
    tab.page.keyboard.insert_text("hop.")
    expect(tab.ghost.filter(has_text="late")).to_be_visible()
    assert "added_quietly" in model.last_message()
    assert arrivals[0] - typed_after >= 0.3


@pytest.mark.heavy
def test_share_schema_holds(tab, model):
    tab.say("/set share schema")
    switch_on(tab)
    model.will("sales.shop")
    type_in_cell(tab, "sales.s")
    expect(tab.ghost).to_have_text("hop")
    assert "net_eur" in model.sent().partition("Earlier cells")[0]
    assert "Plantville" not in model.sent() and "77177.5" not in model.sent()


@pytest.mark.heavy
def test_it_is_quiet_while_the_kernel_is_busy_and_comes_on_its_key(tab, model, lab):
    switch_on(tab)
    tab.write(0, "import os, time\nwhile not os.path.exists('go'): time.sleep(.02)")
    tab.run(0, wait=False)
    tab.until(lambda: tab.panel("panel.sessionContext.kernelDisplayStatus") == "busy")
    tab.cells.nth(1).locator(".cm-content").click()
    tab.page.keyboard.insert_text("sales.s")
    # The page runs these timers after its own: the pause, and its wait for an idle kernel.
    tab.page.evaluate("new Promise(after => setTimeout(() => setTimeout(after, 1000), 300))")
    (lab.root / "go").touch()
    tab.wait_for_kernel()
    model.will("sales.shop")
    tab.page.keyboard.press("Alt+\\")
    expect(tab.ghost).to_have_text("hop")
    assert len(model.requests) == 1


@pytest.mark.heavy
def test_a_failure_is_told_once_and_not_retried(tab, model):
    switch_on(tab)
    model.will(Reply("Overloaded.", status=503))
    type_in_cell(tab, "sales.")
    expect(tab.page.locator(".Toastify__toast")).to_contain_text("Code suggestions failed")
    assert len(model.requests) == 1
