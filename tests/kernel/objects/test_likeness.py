import pytest

from jupyter_agent.kernel.objects.likeness import likeness
from tests.kernel.objects.test_fingerprints import namespace

SETUP = """
import functools, io, sqlite3, string, threading, scipy.sparse
from sklearn import ensemble, linear_model, model_selection, neighbors, pipeline, preprocessing
X = np.random.default_rng(K).random((40, 2)); y = np.arange(40) % 2
class Slotted:
    __slots__ = ('a',)
    def __init__(self, a):
        self.a = a
"""


def made(code, k):
    names = namespace(f"K = {k}\n{SETUP}\nv = {code}")
    return likeness(names["v"], names)


@pytest.mark.parametrize(
    "code",
    [
        "linear_model.LinearRegression().fit(pd.DataFrame(X, columns=['a', 'b']), y)",
        "ensemble.RandomForestClassifier(3, random_state=0).fit(X, y)",
        "neighbors.KNeighborsClassifier().fit(X, y)",
        "pipeline.make_pipeline(preprocessing.StandardScaler(), linear_model.Ridge()).fit(X, y)",
        "model_selection.GridSearchCV(linear_model.Ridge(), {'alpha': [1]}, cv=2).fit(X, y)",
        "{'model': [linear_model.Ridge().fit(X, y)]}",
        "scipy.sparse.csr_matrix(X)",
        "np.random.default_rng(K)",
        "functools.partial(max, K)",
        "Slotted(K)",
    ],
)
def test_objects_are_told_apart_by_their_attributes(code):
    one = made(code, 1)
    assert (one.equals(made(code, 1)), one.equals(made(code, 2))) == (True, False)


@pytest.mark.parametrize(
    "code", ["io.StringIO(str(K))", "iter([K])", "sqlite3.connect(':memory:')", "threading.Event()"]
)
def test_an_object_with_state_beyond_its_attributes_is_not_compared(code):
    assert made(code, 1).equals(made(code, 1)) is None


def test_a_private_attribute_may_be_a_cache_so_it_proves_no_difference():
    code = "string.Template('a'); v._seen = K"
    assert made(code, 1).equals(made(code, 2)) is None
