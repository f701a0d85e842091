"""What a snapshot costs beside a deep copy, and what the checks around a step cost."""

import copy
import statistics
import sys
import time
import tracemalloc

import numpy as np
import pandas as pd

from benchmarks.figures import Figure, report
from jupyter_agent.core.claims import Place
from jupyter_agent.core.evidence import find_evidence
from jupyter_agent.kernel.objects.fingerprints import fingerprints
from jupyter_agent.kernel.snapshots import SnapshotStore

SCRIPT = "df['margin'] = df.c0 - df.c1"


def seconds(action, repeats=5):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def peak_bytes(action):
    tracemalloc.start()
    action()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def frame(rows):
    values = np.random.default_rng(0).random((10, rows)).T
    return pd.DataFrame(values, columns=[f"c{n}" for n in range(10)], copy=False)


def snapshots_of(**variables):
    return SnapshotStore(variables, lambda: 2**32, lambda name: False)


def share(name, cost, baseline, at_most):
    return Figure(name, 100 * cost / baseline, "%", 100 * at_most)


def figures():
    df = frame(12_500_000)
    snapshots, deep = snapshots_of(df=df), seconds(df.copy, 3)

    def snapshot():
        return snapshots.begin(SCRIPT, looks_only=False)

    yield share("1 GB frame, snapshot / deep copy, time", seconds(snapshot), deep, 0.01)
    memory = peak_bytes(snapshot), peak_bytes(df.copy)
    yield share("1 GB frame, snapshot / deep copy, memory", *memory, 0.01)
    both = seconds(lambda: snapshot().rollback())
    yield share("1 GB frame, snapshot and rollback / deep copy", both, deep, 0.01)
    digest = seconds(lambda: fingerprints(SCRIPT, {"df": df}, ()))
    yield share("1 GB frame, fingerprint / deep copy", digest, deep, 0.2)

    records = [{"id": n, "name": f"n{n}"} for n in range(100_000)]
    listed = snapshots_of(records=records)
    cost = seconds(lambda: listed.begin("records.pop()", looks_only=False))
    baseline = seconds(lambda: copy.deepcopy(records), 3)
    yield share("100,000 records, snapshot / deep copy", cost, baseline, 1)

    small = frame(344)
    around = snapshots_of(df=small)

    def step():
        fingerprints("df.describe()", around.namespace, ())
        around.begin("df.describe()", looks_only=False).commit()

    yield share("small frame, all checks / describe()", seconds(step), seconds(small.describe), 0.5)

    table = frame(5_000)
    output = table.to_string()
    answer = " ".join(f"c1 has {value:.4f} and 12%." for value in table.c1[:50])
    cost = seconds(lambda: find_evidence(answer, [(Place("Step 1", "a"), output)]))
    yield share("50,000 numbers, evidence / printing them", cost, seconds(table.to_string), 1)


if __name__ == "__main__":
    sys.exit(report(figures()))
