import random

import numpy as np
import pandas as pd
import polars as pl
import pytest
from IPython.core.inputtransformer2 import TransformerManager

from jupyter_agent.kernel.snapshots import SnapshotStore


class Desk:
    """A namespace with its snapshots, driven as the script tool and the user's cells drive it."""

    def __init__(self, setup="", budget=None):
        self.names = {"__name__": "__main__", "np": np, "pd": pd, "pl": pl, "random": random}
        self.budget = budget
        self.snapshots = SnapshotStore(
            self.names, lambda: self.budget, lambda name: name in ("_", "Out")
        )
        exec(setup, self.names)

    def __getitem__(self, expression):
        return eval(expression, self.names)

    def fail(self, source, looks_only=False):
        snapshot = self.snapshots.begin(source, looks_only)
        exec(source, self.names)
        return snapshot.rollback()

    def run(self, source, looks_only=False, turn=""):
        snapshot = self.snapshots.begin(source, looks_only, turn)
        with snapshot.observing():
            exec(source, self.names)
        return snapshot.commit()

    def user(self, source):
        exec(source, self.names)
        self.snapshots.after_cell()

    def caveats(self, cell):
        return self.snapshots.caveats(TransformerManager().transform_cell(cell))


@pytest.fixture(scope="session")
def desk():
    return Desk
