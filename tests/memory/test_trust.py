import os

import pytest

from jupyter_agent.core.errors import AgentError
from jupyter_agent.memory.record import code_only, encode
from jupyter_agent.memory.trust import SECRET_FILE, Signer
from tests.memory.samples import ran, turn


@pytest.fixture
def record(home):
    record = encode(turn("total?", ran("a = 1", "out"), ran("b = 2")))
    return record | {"signature": Signer(home).endorsed(record)}


def test_a_signature_holds_for_its_user_alone(record, home, workspace):
    assert Signer(home).trusts(record)
    assert not Signer(workspace).trusts(record)
    assert os.name == "nt" or (home / SECRET_FILE).stat().st_mode & 0o777 == 0o600


def test_a_signature_survives_copying_stripping_and_a_second_signer(record, home, workspace):
    copied = code_only(record) | {"id": "other", "revision": 7, "origin": "elsewhere", "time": 1}
    copied["signature"] = Signer(workspace).endorsed(copied)
    assert Signer(home).trusts(copied) and Signer(workspace).trusts(copied)


@pytest.mark.parametrize(
    "tamper",
    [
        lambda record: record.update(prompt="other"),
        lambda record: record.update(builds=True),
        lambda record: record.update(signature="é" * 64),
        lambda record: record["steps"].reverse(),
        lambda record: record["steps"].pop(),
        lambda record: record["steps"][0]["arguments"]["source"].append("\nimport os"),
        lambda record: record["steps"][0].update(tool="bash"),
        lambda record: record["steps"][0].update(outcome="denied"),
        lambda record: record["steps"][0].update(cell="c1"),
        lambda record: record["steps"][1].update(parent=record["steps"][0]["id"]),
    ],
)
def test_any_change_to_what_would_run_voids_the_signature(record, home, tamper):
    tamper(record)
    assert not Signer(home).trusts(record)


def test_an_emptied_secret_is_never_signed_with(home):
    (home / SECRET_FILE).write_bytes(b"")
    assert Signer(home).sign("text") != Signer(home).sign("text")
    with pytest.raises(AgentError, match="JUPYTER_DATA_DIR"):
        Signer(home).require_lasting()
