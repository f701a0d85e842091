"""While a script runs, a printed table keeps its middle columns, since the model sees no other."""

import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module

from jupyter_agent.core.loading import lazy_regex
from jupyter_agent.kernel.objects.adapters import LIBRARIES

WATCHED = {each.name: watched for each in LIBRARIES if (watched := each.watched())}
MOST_COLUMNS = 100
# Past these lines a script may do something that has to come before an import, such as pip.
OPENING = lazy_regex(r"(?:[ \t]*(?:#.*|(?:import|from) [\w., ]+(?:(?:;|#).*)?)?\n)*")


def import_ahead(python: str) -> None:
    """Import the table libraries that a script begins by importing, so that they can be set up."""
    opening = OPENING.match(python + "\n")
    for library in WATCHED:
        imports = rf"^import (?:[\w. ]+, *)*{library}\b"
        if library not in sys.modules and opening and re.search(imports, opening[0], re.M):
            with suppress(Exception):  # the script will meet the same error, and report it
                import_module(library)


@contextmanager
def all_columns_shown() -> Iterator[None]:
    with ExitStack() as stack:
        for library, adapter in WATCHED.items():
            if library in sys.modules:
                with suppress(Exception):  # half imported, or somebody else's module of that name
                    stack.enter_context(adapter.showing_columns(MOST_COLUMNS))
        yield
