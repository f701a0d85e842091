"""Rows that only happen to share a value are not reported as one row that changed."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from jupyter_agent.kernel.describe.receipts import Difference, write_receipts


def sales(seed, rows=120):
    draw = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "id": np.arange(rows),
            "region": draw.choice(list("NSEW"), rows),
            "day": draw.integers(0, 336, rows),
            "price": draw.uniform(5, 90, rows).round(2),
            "qty": draw.integers(0, 10, rows),
        }
    )


def receipt(before, after):
    tables = ((pl.DataFrame(each.to_dict("list")),) for each in (before, after))
    return write_receipts([Difference("d", *tables)], "d = other")[0][0]


@pytest.mark.parametrize("seed", range(8))
def test_another_selection_from_one_table_changes_no_value(seed):
    df = sales(seed)
    assert "changed in" not in receipt(df[df.price > 25], df[df.price < 60])
    assert "changed in" not in receipt(df[df.region == "N"], df[df.region > "N"])


def test_rows_that_keep_only_their_key_are_still_compared():
    df = sales(0)
    after = df.head(50).assign(region="?", day=-1, price=0.0, qty=-1)
    assert "50 values changed in price" in receipt(df, after)
