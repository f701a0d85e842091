from types import SimpleNamespace

import pytest

from jupyter_agent.completion.completer import _for_completion
from jupyter_agent.completion.prompt import Place, Prompter, insertion
from jupyter_agent.core.options import Options
from jupyter_agent.core.secrets import Secrets


@pytest.mark.parametrize(
    ("cell", "reply", "inserted"),
    [
        ("df.gr|", "df.groupby('a')", "oupby('a')"),
        ("df.gr|", "oupby('a')", "oupby('a')"),
        ("df.gr|", "groupby('a')", "oupby('a')"),
        ("df.gr|", "Here:\n```python\ndf.groupby('a')\n```\nIt groups.", "oupby('a')"),
        ("x = 1\ny = |", "x = 1\ny = x + 1", "x + 1"),
        ("if a:\n    b = |", "    b = 2\n    c = 3", "2\n    c = 3"),
        ("print(df['n|'])", "print(df['net'])", "et"),
        ("a = |\nprint(a)", "a = 1\nprint(a)", "1"),
        ("total = df.s|", "total = sales.sum()", ""),
        ("key = |", "key = '[redacted]'", ""),
        ("df.|", "", ""),
    ],
)
def test_only_what_is_new_becomes_ghost_text(cell, reply, inserted):
    assert insertion(reply, Place(*cell.split("|"))) == inserted


@pytest.mark.parametrize(
    "cell",
    [
        "password = 'PLANTED'\nx = |",
        "connect(user='al', password=\"PLAN|",
        "os.environ['MY_TOKEN'] = 'PLAN|TED'",
        "{'api_key': '''PLANTED'''}|",
        "url = 'postgres://al:PLAN|TED@host/db'",
        "use('PLANTED-in-the|-environment')",
    ],
)
def test_no_part_of_a_secret_is_sent(cell, monkeypatch):
    monkeypatch.setenv("SOME_KEY", "PLANTED-in-the-environment")
    prompter = Prompter(SimpleNamespace(variables=dict), Secrets())
    place = Place(*cell.split("|"), earlier=["kept = 1", cell.replace("|", "")])
    sent = prompter.request(place, "values").messages[0].text
    assert "kept = 1" in sent and "PLAN" not in sent and "TED" not in sent


@pytest.mark.parametrize(("small", "shared"), [("openai:mini", True), ("ollama:tiny", False)])
def test_a_gateway_serves_only_its_own_provider(small, shared):
    gateway = {"base_url": "https://gateway.test", "extra_headers": {"a": "b"}}
    main = Options(model="openai:big", completion_model=small, max_tokens=9000, **gateway)
    assert _for_completion(main) == (Options(**gateway) if shared else Options())
