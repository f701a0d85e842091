"""How many scripts that only read files run with no card, through a real kernel.

`reading_scripts/` holds everyday ones, on files that are made here. The others are the scripts of
`raw-files/tasks.jsonl` in the folder that JUPYTER_AGENT_TEST_DATA names. Models wrote them all.
"""

import contextlib
import gzip
import json
import os
import sqlite3
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.figures import Figure, report
from tests.support.kernel import Kernel, user_environment
from tests.support.model_server import ModelServer, script

SCRIPTS = Path(__file__).with_name("reading_scripts")


def make_files(folder: Path) -> None:
    days = pd.date_range("2023-01-01", periods=12, freq="20D").astype(str)
    sales = pd.DataFrame({"date": days, "region": list("nsew") * 3, "sales": np.arange(1.0, 13)})
    with contextlib.chdir(folder):
        Path("raw").mkdir()
        for year in (2022, 2023):
            sales.to_csv(f"raw/y{year}.csv", index=False)
        sales.to_parquet("sales.parquet")
        sales.to_excel("book.xlsx", index=False)
        sales.to_html("page.html", index=False)
        with contextlib.closing(sqlite3.connect("shop.db")) as connection:
            sales.to_sql("sales", connection, index=False)
        with zipfile.ZipFile("bundle.zip", "w") as archive:
            archive.write("raw/y2023.csv")
        np.savetxt("matrix.txt", np.eye(3))
        np.savez("arrays.npz", a=np.eye(2))
        Path("log.txt.gz").write_bytes(gzip.compress(b"INFO 3\nWARN 9\n"))
        for name, text in {
            "log.txt": "INFO 3\nWARN 9\n",
            "orders.json": '{"orders": [{"id": 1, "items": [{"sku": "a", "n": 2}]}]}',
            "events.jsonl": '{"ts": "2023-01-01T10:00", "kind": "click"}\n',
            "params.yaml": "model: {depth: 3}\n",
            "feed.xml": '<feed><item id="1">a</item></feed>',
        }.items():
            Path(name).write_text(text)


def problems(folder: Path, conversations: list[list[str]]) -> list[str]:
    """A line for each script that raised a card or failed. Each conversation starts afresh."""
    found = []
    with tempfile.TemporaryDirectory() as home, contextlib.closing(ModelServer()) as model:
        kernel = Kernel(folder, user_environment(Path(home), model))
        try:
            for number, sources in enumerate(conversations, 1):
                kernel.run("%agent /clear\n%reset -f")
                for source in sources:
                    model.will(script(source), "Done.")
                    cell = f"cell{len(model.requests)}"
                    run = kernel.start(f"%agent read in {cell}", cell=cell)
                    while kernel.until(run, lambda: False):
                        kernel.click(run, "Allow once")
                    told = model.requests[-1]["messages"][-1]["content"]
                    if run.cards or "Traceback" in told:
                        said = (
                            run.cards[0].replace(source.strip(), "") if run.cards else told[-300:]
                        )
                        found.append(f"{number}: {' '.join(said.split())}")
        finally:
            kernel.close()
    return found


def published(data: Path) -> list[list[str]]:
    lines = (data / "raw-files/tasks.jsonl").read_text(encoding="utf-8").splitlines()
    return [json.loads(line)["scripts"] for line in lines]


def share(name: str, folder: Path, conversations: list[list[str]], least: int) -> Figure:
    found, total = problems(folder, conversations), sum(map(len, conversations))
    for line in found:
        print("   ", line)
    name = f"{name}: {total - len(found)} of {total} scripts run with no card"
    return Figure(name, 100 * (total - len(found)) / total, "%", at_least=least)


def figures() -> Iterator[Figure]:
    for batch in sorted(SCRIPTS.glob("*.txt")):
        with tempfile.TemporaryDirectory() as folder:
            make_files(Path(folder))
            sources = batch.read_text(encoding="utf-8").split("# ---\n")
            yield share(batch.stem, Path(folder), [[source] for source in sources], 90)
    data = Path(os.environ.get("JUPYTER_AGENT_TEST_DATA", "")).resolve()
    if (data / "raw-files").is_dir():
        yield share("raw-files", data / "raw-files/files", published(data), 95)


if __name__ == "__main__":
    sys.exit(report(figures()))
