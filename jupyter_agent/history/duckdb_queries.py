"""What a DuckDB query uses that no variable holds: files, and the default connection's tables."""

from typing import NamedTuple

from jupyter_agent.history import evaluated
from jupyter_agent.history.intent import Intent
from jupyter_agent.history.recorder import TABLE
from jupyter_agent.history.state import State
from jupyter_agent.kernel.analysis import queries

QUERY_CALLS = frozenset({"sql", "query", "execute", "executemany", "table", "register"})
OTHER_TABLES = TABLE  # stands for those that a statement brings without naming them, as ATTACH does


class Use(NamedTuple):
    files: tuple[str, ...] = ()  # as the SQL spells them
    reads: tuple[str, ...] = ()  # these two have names for the state
    writes: tuple[str, ...] = ()


NO_USE = Use()


def use_by(intent: Intent, state: State) -> Use:
    calls = [
        call
        for call in intent.calls
        if call.name in QUERY_CALLS and intent.library_of(call).lstrip("_") == "duckdb"
    ]
    if not calls:
        return NO_USE
    texts = [*intent.texts, *evaluated.held_texts(state, (read.name for read in intent.reads))]
    files = tuple(dict.fromkeys(file for text in texts for file in queries.files_in(text)))
    if not (on_default := {call.name for call in calls if intent.full_name(call)}):
        return Use(files)
    made = {name for text in texts for name in queries.tables_made(text)}
    made |= {text.lower() for text in texts[:1] if "register" in on_default}
    written = made | {name for text in texts for name in queries.tables_written(text)}
    named = {name.lower() for text in texts for name in queries.tables_in(text)}
    named -= {name for name in made if not any(queries.builds_on(text, name) for text in texts)}
    writes = sorted(TABLE + name for name in written)
    if any(map(queries.ATTACHES.search, texts)):
        return Use(files, (), (*writes, OTHER_TABLES))
    reads = {OTHER_TABLES, *(TABLE + name for name in named)} & state.names.keys()
    return Use(files, tuple(sorted(reads)), tuple(writes))
