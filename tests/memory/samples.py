"""Turns and notebooks to test with."""

import json
from importlib.resources import files
from pathlib import Path

import jsonschema

from jupyter_agent.core.effects import Effect
from jupyter_agent.core.messages import Usage
from jupyter_agent.core.turn import Approver, Outcome, Status, Step, Turn
from jupyter_agent.memory.digest import digest
from jupyter_agent.memory.record import encode

VERSION_1 = Path(__file__).with_name("version_1.ipynb")
SCHEMA = json.loads(files("jupyter_agent.memory").joinpath("schema.json").read_text())
follows_schema = jsonschema.Draft202012Validator(SCHEMA).is_valid


def ran(source, output="", **more):
    more = {"outcome": Outcome.OK, "effects": frozenset({Effect.MEMORY})} | more
    return Step("run_script", {"source": source}, round=1, approved_by=Approver.USER,
                result=output, digest=digest(output), **more)  # fmt: skip


def turn(prompt="total?", *steps, **more):
    defaults = {"answer": "It is 6.", "status": Status.DONE, "model": "compatible:scripted"}
    return Turn(prompt, steps=list(steps), usage=Usage(100, 20, cost=0.0012), **defaults | more)


def stored(*turns):
    return {"turns": [t if isinstance(t, dict) else encode(t) for t in turns], "version": 1}


def code_cell(cell_id, source, outputs=()):
    return {"cell_type": "code", "execution_count": None, "id": cell_id, "metadata": {},
            "outputs": list(outputs), "source": source}  # fmt: skip


def save(path, cells, history=None):
    """Write a notebook of code cells, given as {id: source} or {id: (source, outputs)}."""
    cells = [code_cell(key, *([it] if isinstance(it, str) else it)) for key, it in cells.items()]
    metadata = {} if history is None else {"jupyter_agent": history}
    content = {"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5}
    path.write_text(json.dumps(content, indent=1) + "\n")
    return path


def load(path):
    return json.loads(path.read_bytes())
