from tests.support.model_server import script

SETUP = """
import numpy as np, pandas as pd
sales = alias = pd.DataFrame({'price': ['1', 'n/a', '3']})
weights = np.ones(3)
"""
CLEAN = "sales['price'] = pd.to_numeric(sales.price, errors='coerce')\n%time weights *= 2\nfit = 42"
SHOW = "print(alias.price.tolist(), weights.sum(), 'fit' in dir())"


def test_a_failure_then_a_success_then_an_undo(start_kernel, model):
    kernel = start_kernel(approve="all")
    kernel.run(SETUP)
    model.will(script(CLEAN + "\ntypo"), "That failed.")
    kernel.run("%agent clean the prices")
    assert kernel.run(SHOW).text.strip() == "['1', 'n/a', '3'] 3.0 False"
    assert kernel.run("import jupyter_agent; jupyter_agent.salvage['fit']").text == "42"

    model.will(script(CLEAN), "Cleaned.")
    kernel.run("%agent try again")
    assert "1 value coerced to null in price" in model.last_message()
    assert kernel.run(SHOW).text.strip() == "[1.0, nan, 3.0] 6.0 True"

    kernel.run("weights[0] = 10")
    assert "weights" in kernel.run("%agent /undo", typed=["rest"]).text
    assert kernel.run(SHOW).text.strip() == "['1', 'n/a', '3'] 14.0 False"


def test_a_look_only_script_leaves_no_seed_in_a_generator_that_it_was_first_to_import(
    kernel, model
):
    model.will(script("import numpy as np\nnp.random.seed(0)"), "Seeded.")
    assert kernel.run("%agent seed it").status == "ok"
    assert kernel.value("bool(np.random.rand() != np.random.RandomState(0).rand())")
