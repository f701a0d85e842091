"""What a statement has to do with the world outside the variables: files, chance, the clock."""

from collections.abc import Iterable, Set
from functools import lru_cache
from typing import NamedTuple

from jupyter_agent.core.loading import lazy_regex
from jupyter_agent.history import duckdb_queries, natures
from jupyter_agent.history.intent import KNOWN_LIBRARIES, Intent
from jupyter_agent.history.named_files import FILLED
from jupyter_agent.history.recorder import STREAMS
from jupyter_agent.history.state import State
from jupyter_agent.kernel.analysis.acts import Call
from jupyter_agent.kernel.analysis.queries import RUNS_SQL, WRITES_DATABASE, changes_connection
from jupyter_agent.kernel.objects.adapters import BY_PACKAGE

READS_FILE = lazy_regex(r"(?:read|scan)_\w+|open|open_\w+|load|loadtxt|genfromtxt|ExcelFile")
MAY_READ_FILE = lazy_regex(r"\w*(?:load|read)\w*|from\w+|\w+File|parse|dataset")
WRITES_FILE = lazy_regex(r"to_\w+|save\w*|(?:write|sink)\w*|dump|touch|copy\w*")
SAVES = lazy_regex(
    r"to_(?:csv|excel|feather|file|hdf|html|json|netcdf|orc|parquet|pickle|stata|xml)"
    r"|(?:save|write|sink)\w*|dump|tofile|copy2|copyfile"
)
NAMES_FILE = frozenset({"Path", "PurePath", "join", "print", "str"})
WRITING_MODE = lazy_regex(r"[wax][bt+]{0,2}")
APPENDING = lazy_regex(r"a[bt+]{0,2}|append")
OPENS_DATABASE = frozenset({"connect", "create_engine"})
DATABASE = "a database"
FOLDER = "the files in a folder"
CHANCE = "random numbers with no seed"
UNKNOWN_FILE = "a file that could not be identified, such as one whose path is computed"
WEB_ADDRESS = lazy_regex(r"(?!file:)\w+://")
SOURCES = {
    "the environment": lazy_regex(r"getenv"),
    "the clock": lazy_regex(r"time|time_ns|now|today|utcnow|perf_counter|monotonic"),
    CHANCE: lazy_regex(r"urandom|uuid[14]|token_\w+|SystemRandom"),
    FOLDER: lazy_regex(r"listdir|i?glob|rglob|iterdir|scandir"),
    "a shell command": lazy_regex(r"system|getoutput|check_output|Popen"),
    "the keyboard": lazy_regex(r"input|getpass|read_clipboard"),
    "the network": lazy_regex(r"urlopen|urlretrieve"),
    DATABASE: lazy_regex(r"read_sql\w*|read_database\w*|read_gbq"),
}
NETWORK_LIBRARIES = frozenset({"requests", "httpx", "urllib3", "boto3", "aiohttp", "yfinance"})
OLD_OUTPUT = lazy_regex(r"_+|_\d+|Out")
GENERATOR_MAKERS = lazy_regex(r"default_rng|[A-Z]\w*")
MAY_DRAW = lazy_regex(r"sample|shuffle|choice|rvs|\w*split|fit\w*|resample|bootstrap|\w*plot")
STREAM_PREFIXES = tuple(f"{stream}." for stream in STREAMS)
DRAW_FROM_NUMPY = frozenset({"sklearn", "statsmodels", "scipy", "pandas", "seaborn", "matplotlib"})
OWN_SEED = frozenset({"random_state", "seed", "rng"})
SETUP_CALLS = lazy_regex(
    r"os\.(?:chdir|makedirs|mkdir|environ\.\w+)|sys\.path\.\w+|.*\.set_\w*options?"
)
SETUP_MAGICS = frozenset({"cd", "env", "load_ext", "set_env"})


class Chance(NamedTuple):
    """The global random streams that a statement uses, by how."""

    draws: set[str]
    seeds: set[str]
    unseeds: set[str]
    saves: set[str]
    restores: set[str]


def chance_in(intent: Intent) -> Chance:
    found = Chance(set(), set(), set(), set(), set())
    for call in intent.calls:
        stream, _, name = intent.full_name(call).rpartition(".")
        given = bool(call.arguments or call.keywords)
        if stream not in STREAMS:
            found.draws.update(filter(None, _sampled_from(intent, call)))
        elif name == "seed":
            (found.seeds if given else found.unseeds).add(stream)
        elif name in ("get_state", "getstate"):
            found.saves.add(stream)
        elif name in ("set_state", "setstate"):
            found.restores.add(stream)
        elif not GENERATOR_MAKERS.fullmatch(name):
            found.draws.add(stream)
    return found


def may_draw(intent: Intent, stream: str) -> bool:
    """Whether it may be the statement that drew the random numbers which its cell used."""
    return any(
        (
            MAY_DRAW.fullmatch(call.name)
            and not _has_seed(call)
            and not _is_stream_call(intent, call)
            # Importing these may move Python's own stream, but they draw from numpy's.
            and (stream != "random" or intent.libraries(call.callee).isdisjoint(DRAW_FROM_NUMPY))
        )
        or intent.library_of(call) not in KNOWN_LIBRARIES
        for call in intent.calls
    )


def files_named(intent: Intent, state: State, watched: Iterable[str] = ()) -> list[str]:
    """The texts that may name a file which it opens, with those `watched` that it spells."""
    names = {call.name for call in intent.calls}
    if names <= NAMES_FILE:
        return []
    words = intent.texts[-1].split() if intent.statement.magic == "run" else ()
    variables = (state.names.get(read.name) for read in intent.reads)
    held = (each.path for each in variables if each and each.path)
    code = intent.statement.text
    filled = (text for text in watched if FILLED in text and text.partition(FILLED)[0] in code)
    return [*intent.texts, *words, *held, *filled, *duckdb_queries.use_by(intent, state).files]


def reads_files(intent: Intent) -> bool:
    return intent.statement.magic == "run" or any(
        (READS_FILE.fullmatch(call.name) and not _opens_to_write(intent, call))
        or MAY_READ_FILE.fullmatch(call.name)
        or intent.library_of(call) not in KNOWN_LIBRARIES
        for call in intent.calls
    )


def _opens_to_write(intent: Intent, call: Call) -> bool:
    return call.name == "open" and any(map(WRITING_MODE.fullmatch, intent.texts))


def writes_files(intent: Intent) -> bool:
    """Whether it may be the one that changed a file which it names."""
    return any(
        WRITES_FILE.fullmatch(call.name) or _opens_to_write(intent, call) for call in intent.calls
    ) or not any(READS_FILE.fullmatch(call.name) for call in intent.calls)


def saves(intent: Intent) -> bool:
    """Whether it visibly writes a file, named or not."""
    return any(SAVES.fullmatch(call.name) or _opens_to_write(intent, call) for call in intent.calls)


def unversioned_input(
    intent: Intent, state: State, files: Set[str], query: duckdb_queries.Use
) -> str:
    """What it reads that can change without our knowing, such as the clock. Empty if nothing.

    `files` has those of its texts that were found to name a file.
    """
    if intent.dynamic:
        return "variables that it looks up by name at run time"
    if intent.statement.magic and intent.statement.magic not in SETUP_MAGICS | {"run"}:
        return f"what %{intent.statement.magic} does"
    if intent.binds and "os.environ" in intent.statement.text:
        return "the environment"
    for call in intent.calls:
        if source := _source_behind(call.name):
            return source
        if intent.library_of(call) in NETWORK_LIBRARIES:
            return "the network"
        if _makes_unseeded_generator(intent, call):
            return CHANCE
        if call.name in OPENS_DATABASE and any(other.name in RUNS_SQL for other in intent.calls):
            return DATABASE
        is_followed = intent.library_of(call) == "__main__"  # so its own calls tell
        reads_unknown = not (files or is_followed) and READS_FILE.fullmatch(call.name)
        if reads_unknown and all(
            other.name not in ("StringIO", "BytesIO") for other in intent.calls
        ):
            return "the network" if any(map(WEB_ADDRESS.match, intent.texts)) else UNKNOWN_FILE
    for read in intent.reads:
        if read.name not in state.names and OLD_OUTPUT.fullmatch(read.name):
            return "an earlier output"
        if intent.calls and any(c.nature == natures.CONNECTION for c in state.contents(read.name)):
            return DATABASE
    if unknown := [text for text in query.files if text not in files]:
        return "the network" if WEB_ADDRESS.match(unknown[0]) else UNKNOWN_FILE
    return DATABASE if duckdb_queries.OTHER_TABLES in query.reads else ""


def lasting_act(intent: Intent, state: State) -> str:
    """What it does outside the kernel that may add up when it is done twice. Empty if nothing."""
    called = {call.name for call in intent.calls}
    sql = [*intent.texts, *(each.path for r in intent.reads if (each := state.names.get(r.name)))]
    if called & WRITES_DATABASE or (called & RUNS_SQL and any(map(changes_connection, sql))):
        return "writes to a database"
    takes_mode = "open" in called or any("mode" in call.keywords for call in intent.calls)
    return "adds to a file" if takes_mode and any(map(APPENDING.fullmatch, intent.texts)) else ""


def is_setup(intent: Intent, state: State) -> bool:
    """Whether it changes the process or a module, as `sys.path.append` does."""
    if not (intent.writes or intent.calls):
        return False
    assigned = (state.names.get(n) for w in intent.writes if not w.method for n, _ in w.target)
    return (
        intent.statement.magic in SETUP_MAGICS
        or any(SETUP_CALLS.fullmatch(intent.full_name(call)) for call in intent.calls)
        or any(binding and binding.imported for binding in assigned)
    )


@lru_cache(maxsize=4096)
def _source_behind(called: str) -> str:
    return next((source for source, names in SOURCES.items() if names.fullmatch(called)), "")


def _has_seed(call: Call) -> bool:
    return not OWN_SEED.isdisjoint(call.keywords)


def _sampled_from(intent: Intent, call: Call) -> set[str | None]:
    """For an unseeded `.sample()`, each `samples_from` of the libraries that it may be of."""
    if call.name != "sample" or not call.is_method or _has_seed(call):
        return set()
    libraries = intent.libraries(call.callee) & BY_PACKAGE.keys()
    return {BY_PACKAGE[name].samples_from for name in libraries}


def _is_stream_call(intent: Intent, call: Call) -> bool:
    return intent.full_name(call).startswith(STREAM_PREFIXES)


def _makes_unseeded_generator(intent: Intent, call: Call) -> bool:
    if call.name == "sample":
        return "" in _sampled_from(intent, call)
    is_maker = _is_stream_call(intent, call) and GENERATOR_MAKERS.fullmatch(call.name)
    return bool(is_maker) and not (call.arguments or call.keywords)
