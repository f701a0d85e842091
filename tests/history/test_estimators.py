"""What `check` and `/code` say of a dict of estimators, which no undo can put back."""

import pytest

from tests.history.in_process import Bench
from tests.history.test_walks import User
from tests.support.model_server import script

SETUP = (
    "import pandas as pd\nfrom sklearn.linear_model import Ridge\n"
    "from sklearn.model_selection import GridSearchCV\n"
    "X, y, z = pd.DataFrame({'a': [1, 2, 3, 4]}), [1, 2, 3, 5], [9, 7, 4, 1]"
)
MODELS = "models = {'a': Ridge(), 'b': Ridge(alpha=5)}"
FIT = "for name, m in models.items():\n    m.fit(X, y)"
SEARCH = "GridSearchCV(models['a'], {'alpha': [1, 2]}, cv=2)"


def differing(bench):
    return {name for _, names, _ in bench.check() for name in names}


@pytest.mark.parametrize(
    ("code", "follows"),
    [
        ("made = pd.DataFrame({k: e.predict(X) for k, e in models.items()})", False),
        ("made = {k: e.intercept_ for k, e in models.items()}", False),
        ("made = [{'name': k, 'at': e.intercept_} for k, e in models.items()]", False),
        ("made = list(models.values())", True),
        ("made = models['b']", True),
    ],
)
def test_a_change_to_a_model_reaches_only_what_may_hold_it(code, follows):
    bench = Bench()
    bench.page.remove(bench.do(SETUP, MODELS, FIT, code, "models['b'].set_params(alpha=7)"))
    assert ("made" in differing(bench)) == follows


def test_a_frame_that_is_kept_beside_a_model_is_still_part_of_the_dict():
    bench = Bench()
    bench.do(SETUP, "bundle = {'model': Ridge(), 'data': X.copy()}", "data = bundle['data']")
    bench.page.remove(bench.do("data['b'] = 1"))
    assert differing(bench) == {"data", "bundle"}


def test_a_model_that_may_be_the_changed_one_is_not_said_to_differ_for_sure():
    bench = Bench()
    bench.page.remove(bench.do(SETUP, MODELS, "best = models['a']", "models['b'].fit(X, y)"))
    assert "`best` may differ" in bench.check()[-1][2]


@pytest.mark.parametrize("code", [f"gs = {SEARCH}.fit(X, y)", f"gs = {SEARCH}\ngs.fit(X, y)"])
def test_a_search_leaves_its_estimator_alone(code):
    bench = Bench()
    bench.page.remove(bench.do(SETUP, MODELS, code))
    assert not hasattr(bench.names["models"]["a"], "coef_") and differing(bench) == {"gs"}


@pytest.mark.parametrize(
    ("loop", "names"),
    [(FIT, set()), (f"{FIT}\n    m.alpha += 1", {"models"}), (f"{FIT}\n    break", {"models"})],
)
def test_a_loop_that_fits_each_model_replaces_the_last_fits(loop, names):
    bench = Bench()
    bench.run(bench.do(SETUP, MODELS, loop))
    assert differing(bench) & {"models"} == names


def test_a_replay_on_new_models_leaves_the_old_ones_fitted():
    bench = Bench()
    bench.do(SETUP, MODELS, "%agent fit")
    bench.run(bench.page[2], FIT, fresh=True)
    bench.do("best = models['a']")
    bench.run(bench.page[1])
    bench.run(bench.page[2])
    assert bench.check() == []


@pytest.mark.heavy
def test_what_a_failed_or_stopped_script_leaves_is_known(start_kernel, model, workspace):
    user = User(start_kernel, model, workspace)
    for source in (SETUP, MODELS, FIT, "best = Ridge().fit(X, y)"):
        user.add(source)
    user.add("%agent refit", script="w = z[::-1]\nbest.fit(X, w)\n1 / 0\nbest.set_params(alpha=3)")
    [(_, names, reason)] = user.check()
    assert "best" in names and "did not finish (`best.fit(X, w)`)" in reason
    user.undo(anyway=False)
    assert [list(names) for _, names, _ in user.check()] == [["best"]]
    exec(user.code("best"), made := {})
    assert (made["best"].alpha, made["best"].coef_[0]) == (
        1,
        user.kernel.value("float(best.coef_[0])"),
    )
    del user.page[4:]

    user.stop("best.fit(X, z)")
    assert "best.fit(X, z)" in user.code("best")
    user.add("%agent each", script=FIT.replace("y)", "z)\n    typo"))
    assert "models" in {name for _, names, _ in user.check() for name in names}
    for source in (FIT, "best = Ridge().fit(X, y)"):
        user.add(source)
    assert user.check() == []


@pytest.mark.heavy
def test_a_search_is_not_said_to_change_its_estimator(start_kernel, model):
    kernel = start_kernel()
    kernel.run(f"{SETUP}\n{MODELS}")
    model.will(script(f"gs = {SEARCH}.fit(X, y)"), "Done.")
    run = kernel.run("%agent search", click=["Allow once"])
    assert "May change models." in run.cards[0] and "hanges models" not in run.cards[0]
    assert "cannot put back" not in run.text


def test_an_undo_of_a_loop_of_fits_is_known_to_leave_them():
    bench = Bench()
    bench.do(SETUP, MODELS)
    bench.sidebar("fit", FIT)
    bench.undo(anyway=False)
    assert hasattr(bench.names["models"]["a"], "coef_") and differing(bench) == {"models"}


def test_one_name_for_each_model_in_turn_forgets_no_fit():
    bench = Bench()
    bench.do(SETUP, MODELS, "m = models['a']\nm.fit(X, y)", "m = models['b']\nm.fit(X, y)")
    del bench.page[2]
    assert "models" in differing(bench)
