"""Take the README's picture: `python -m tests.make_screenshot`. The model is the scripted one."""

import tempfile
from pathlib import Path

from playwright.sync_api import expect

from tests.make_examples import LOAD
from tests.support.lab import running_lab
from tests.support.model_server import script

PICTURE = Path(__file__).parents[1] / "docs" / "screenshot.png"
MEANS = "# Mean body mass by species\npenguins.groupby('species').body_mass_g.mean().round()"
CLEAN = (
    "# Drop incomplete rows\npenguins = penguins.dropna()\npenguins['sex'] = penguins.sex.str[0]"
)


def main():
    with tempfile.TemporaryDirectory() as folder, running_lab(Path(folder)) as lab:
        lab.model.will(
            script(MEANS), "**Gentoo** is the heaviest, at 5,076 g on average.", script(CLEAN)
        )
        tab = lab.open(LOAD, "%agent which species is the heaviest?")
        tab.page.evaluate("jupyterapp.shell.collapseLeft()")
        tab.run(0)
        tab.run(1)
        tab.show_sidebar().type("drop the incomplete rows, and shorten sex to one letter")
        expect(tab.sidebar.locator(".ja-card")).to_contain_text("333 rows")
        tab.page.screenshot(path=PICTURE)


if __name__ == "__main__":
    main()
