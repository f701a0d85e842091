import subprocess
import sys

from tests.support.model_server import script

MALFORMED = """
days = pd.date_range('2020', periods=3)
indexes = [days, days - days[0], days.to_period(), pd.CategoricalIndex(['a']), pd.Index([1])]
a, b, c, d, e = held = [index[0, ...] for index in indexes]
days = a
"""


def test_a_malformed_index_is_never_read(start_kernel, model):
    kernel = start_kernel(approve="all")
    kernel.run("import pandas as pd\ndays = pd.date_range('2020', periods=3)")
    model.will(script(MALFORMED), script("again = [a, b, c, d, e, held]\nheld.pop();"), "Done.")
    assert kernel.run("%agent take the first of each").status == "ok"
    assert "days: DatetimeIndex 3 datetime64" in model.sent()
    model.will("They are indexes.")
    assert kernel.run("%agent what are @a, @c and @held?").status == "ok"
    assert "days: DatetimeIndex → DatetimeIndex 3" in kernel.run("%agent /undo\n%agent /undo").text
    assert kernel.value("len(days)") == 3


def test_a_glance_at_the_users_data_loads_no_library_and_little_of_ours():
    program = (
        "import sys, traitlets\n"
        "from jupyter_agent.history.natures import glance\n"
        "before = set(sys.modules); glance(traitlets); print(*set(sys.modules) - before)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    adapters = ["", ".library", ".arrow", ".numpy", ".pandas", ".polars"]
    inner = ["", ".objects", ".objects.introspection", *(f".objects.adapters{n}" for n in adapters)]
    assert set(loaded) == {f"jupyter_agent.kernel{name}" for name in inner}
