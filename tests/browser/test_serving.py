"""The official MCP client against a kernel that is served from JupyterLab."""

import pytest
from playwright.sync_api import expect

from tests.agents.clients import connected, text_of
from tests.support.kernel import user_environment

pytestmark = [pytest.mark.browser, pytest.mark.heavy]


def result_of(tab, future):
    tab.until(future.done)
    return text_of(future.result())


def served(lab, *cells):
    tab = lab.open(*cells, "%agent /serve")
    tab.command("notebook:run-all-cells")
    expect(tab.notebook).to_contain_text("claude mcp add")
    return tab


def test_the_user_works_on_beside_their_agent(lab):
    tab = served(lab, "sales = [3, 4]", "print(len(sales))")
    with connected(user_environment(lab.server.home), name="Some Agent") as agent:
        assert "sales = [3, 4]" in result_of(tab, agent.start("read_cells"))
        change = agent.start("run_script", source="sales.append(5)\nprint(sum(sales))")
        tab.page.get_by_role("button", name="Show", exact=True).click()
        expect(tab.sidebar.locator(".ja-card")).to_contain_text("sales.append(5)")
        tab.click("Allow always", tab.sidebar)
        assert result_of(tab, change).startswith("12")
        assert "sales.append(5)\nprint(sum(sales))" in tab.sources()
        tab.expect_turns("Some Agent called read_cells", "Some Agent called run_script")
        assert tab.value("sales") == "[3, 4, 5]"  # the kernel is free

        assert result_of(tab, agent.start("run_script", source="print(len(sales))")) == "3"
        tab.say("/undo")
        assert tab.value("sales") == "[3, 4]" and len(tab.sources()) <= 4
        tab.say("/grants")
        expect(tab.exchanges.last).to_contain_text("Some Agent")

        waits = "import os, time\nwhile not os.path.exists('go'): time.sleep(0.01)\nsales = [70]"
        tab.write(1, waits)
        tab.run(1, wait=False)
        tab.until(lambda: tab.panel("panel.sessionContext.kernelDisplayStatus") == "busy")
        behind = agent.start("run_script", source="print(sum(sales))")
        (lab.root / "go").touch()
        assert result_of(tab, behind) == "70"

        tab.say("/serve off")
        assert "is not served" in result_of(tab, agent.start("list_variables"))


def test_a_reload_a_closed_tab_and_a_restart_hang_nothing(lab):
    tab = served(lab, "runs = []")
    path = tab.panel("panel.context.path")
    with connected(user_environment(lab.server.home)) as agent:
        tab.save()
        tab.reload()
        assert result_of(tab, agent.start("run_script", source="print(len(runs))")) == "0"

        tab.save()
        tab.panel("panel.dispose()")
        closed = result_of(tab, agent.start("run_script", source="runs.append(1)"))
        assert "did not run" in closed and "not open in a browser" in closed

        tab.open(path).show_sidebar()
        assert tab.value("runs") == "[]"
        waiting = agent.start("run_script", source="runs.append(2)")
        expect(tab.sidebar.locator(".ja-card")).to_be_visible()
        tab.restart()
        assert not result_of(tab, waiting).startswith("Still running")
        assert "is not served" in result_of(tab, agent.start("list_variables"))
