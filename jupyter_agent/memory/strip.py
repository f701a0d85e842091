"""Taking the history, or all of it that may hold data, out of a notebook."""

from typing import Any

from jupyter_agent.core.errors import AgentError
from jupyter_agent.memory.record import METADATA_KEY, MIME_TYPE, code_only
from jupyter_agent.memory.saved import SavedNotebook, is_damaged
from jupyter_agent.memory.store import unreadable


def strip_all(notebook: SavedNotebook) -> None:
    notebook.json["metadata"].pop(METADATA_KEY, None)
    for _, data in notebook.output_records():
        del data[MIME_TYPE]


def strip_results(notebook: SavedNotebook) -> None:
    copies = [data[MIME_TYPE] for _, data in notebook.output_records()]
    for stored in (notebook.json["metadata"].get(METADATA_KEY), *copies):
        if stored is None:
            continue
        if unreadable(stored) or any(map(is_damaged, stored["turns"])):
            raise AgentError(
                f"The history in {notebook.name} is damaged or of a newer version, so its results "
                "cannot be separated from its code. `jupyter agent strip` without --results "
                "removes all of it."
            )
        stored["turns"] = [_stripped(record) for record in stored["turns"]]


def _stripped(record: dict[str, Any]) -> dict[str, Any]:
    """The higher revision keeps a copy elsewhere from merging the results back in."""
    kept = code_only(record)
    return record if kept == record else kept | {"revision": record["revision"] + 1}
