"""Take the manual's pictures: `python -m tests.make_screenshot`. The model is the scripted one.

To look them over in another theme or width: `… --into FOLDER --dark --panel 560`.
"""

import argparse
import io
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import expect

from tests.make_examples import LOAD
from tests.support.lab import running_lab
from tests.support.model_server import call, script

DOCS = Path(__file__).parents[1] / "docs"
MEANS = "# Mean body mass by species\npenguins.groupby('species').body_mass_g.mean().round()"
CLEAN = (
    "# Drop incomplete rows\npenguins = penguins.dropna()\npenguins['sex'] = penguins.sex.str[0]"
)
ORDERS = """import sqlite3
con = sqlite3.connect("shop.db")
con.execute("CREATE TABLE orders (id, shop, total)")
con.executemany("INSERT INTO orders VALUES (?, 'York', ?)", [(n, n % 7 * 5) for n in range(500)])
con.commit()"""
HEAVY = "heavy = penguins[penguins.body_mass_g > limit]\nheavy.flipper_length_mm.mean()"


def save(part, path):
    """With a palette, a picture of text is a third of the size and looks the same."""
    picture = Image.open(io.BytesIO(part.screenshot())).convert("RGB")
    picture.quantize(256, Image.Quantize.FASTOCTREE).save(path, optimize=True)


def sidebar_with_a_card(lab, folder, width):
    lab.model.will(
        script(MEANS), "**Gentoo** is the heaviest, at 5,076 g on average.", script(CLEAN)
    )
    tab = lab.open(LOAD, "%agent which species is the heaviest?")
    tab.run(0)
    tab.run(1)
    widen(tab.show_sidebar(), width)
    tab.type("drop the incomplete rows, and shorten sex to one letter")
    expect(tab.sidebar.locator(".ja-card")).to_contain_text("333 rows")
    save(tab.page, folder / "screenshot.png")
    save(tab.cells.nth(1), folder / "answer.png")
    tab.sidebar.get_by_text("Show rows").click()
    expect(tab.sidebar.locator(".ja-rows th").nth(1)).to_have_text("sex")
    save(tab.sidebar.locator(".ja-card"), folder / "change.png")
    tab.click("Deny", tab.sidebar)


def widen(tab, width):
    edge = tab.sidebar.bounding_box()
    if width:
        tab.page.mouse.move(edge["x"] - 1, 400)
        tab.page.mouse.down()
        tab.page.mouse.move(edge["x"] + edge["width"] - width, 400)
        tab.page.mouse.up()


def cells_changed_in_place(lab, folder):
    tab = lab.open(LOAD, "limit = 5000", HEAVY).show_sidebar()
    for index in range(3):
        tab.run(index)
    cell = tab.json()["cells"][2]["id"]
    new = "heavy.groupby('sex').flipper_length_mm.median()"
    lab.model.will(
        call("edit_cell", id=cell, old_text="mean", source="median"),
        call("insert_cell", source=new, after=cell),
        "As you wish.",
    )
    tab.command("jupyter-agent:edit")
    tab.notebook.get_by_label("What to change in this cell").fill("use the median")
    tab.page.keyboard.press("Enter")
    expect(tab.notebook.locator(".ja-added")).to_be_visible()
    save(tab.cells.nth(2), folder / "edit.png")
    tab.notebook.get_by_role("button", name="Accept and run").click()
    expect(tab.notebook.locator(".ja-new-cell").last).to_be_visible()
    if folder != DOCS:
        save(tab.page, folder / "new-cell.png")
    tab.notebook.get_by_role("button", name="Reject").click()
    tab.notebook.get_by_role("button", name="Close").click()
    tab.write(1, "limit = 4500")
    tab.run(1)
    expect(tab.cells.nth(2).locator(".ja-stale")).to_be_visible()
    save(tab.cells.nth(2), folder / "out-of-date.png")


def write_to_a_database(lab, folder):
    tab = lab.open(ORDERS, "%agent delete the empty orders in @con").show_sidebar()
    lab.model.will(call("run_sql", query="DELETE FROM orders WHERE total = 0", connection="con"))
    tab.run(0)
    tab.run(1, wait=False)
    expect(tab.notebook.locator(".ja-card")).to_contain_text("Deletes 72 rows")
    save(tab.notebook.locator(".ja-card"), folder / "sql.png")
    tab.click("Deny")


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--into", type=Path, default=DOCS)
    parser.add_argument("--dark", action="store_true")
    parser.add_argument("--panel", type=int, help="the sidebar's width in pixels")
    wanted = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, running_lab(Path(folder)) as lab:
        lab.tab.page.evaluate("jupyterapp.shell.collapseLeft()")
        if wanted.dark:
            lab.tab.command("apputils:change-theme", theme="JupyterLab Dark")
            expect(lab.tab.page.locator("body")).to_have_attribute("data-jp-theme-light", "false")
            expect(lab.tab.page.locator("#jupyterlab-splash")).to_have_count(0)
        sidebar_with_a_card(lab, wanted.into, wanted.panel)
        lab.tidy()
        cells_changed_in_place(lab, wanted.into)
        lab.tidy()
        write_to_a_database(lab, wanted.into)


if __name__ == "__main__":
    main()
