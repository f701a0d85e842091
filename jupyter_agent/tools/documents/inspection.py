"""Choosing the reader for a file, and turning what goes wrong into one line."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from jupyter_agent.context import ToolContext
from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.text import head_and_tail, one_line
from jupyter_agent.core.turn import Result
from jupyter_agent.files import paths
from jupyter_agent.files.authorship import may_name_values
from jupyter_agent.tools.documents import folders
from jupyter_agent.tools.documents.archives import list_archive, member_of
from jupyter_agent.tools.documents.findings import (
    TEXT_LIMIT,
    Description,
    Finding,
    Source,
    names_sent,
)
from jupyter_agent.tools.documents.pdfs import inspect_pdf
from jupyter_agent.tools.documents.tables import databases, delimited, pages, structured, workbooks
from jupyter_agent.tools.documents.word import inspect_word
from jupyter_agent.tools.files.listing import split_pattern

READERS: dict[str, Callable[[Source, str], Finding]] = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".txt"), delimited.inspect_delimited),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), workbooks.inspect_workbook),
    **dict.fromkeys((".jsonl", ".ndjson"), structured.inspect_json_lines),
    **dict.fromkeys((".html", ".htm"), pages.inspect_page),
    **dict.fromkeys((".db", ".sqlite", ".sqlite3", ".duckdb", ".ddb"), databases.inspect_database),
    ".parquet": structured.inspect_parquet,
    ".json": structured.inspect_json,
    ".pdf": inspect_pdf,
    ".docx": inspect_word,
    ".zip": list_archive,
}


def inspect(ctx: ToolContext, path: str, part: str) -> Result:
    if (files := folders.files_meant(ctx, path)) is not None:
        return folders.compare(ctx, path, files, lambda file: _tables_in(ctx, file))
    with reading(ctx, path, part) as (source, part):
        if not (reader := READERS.get(source.path.suffix.lower())):
            raise ToolError(
                f"{source.name} is not one of {' '.join(sorted(READERS))}. "
                "Use read_code for text, view_image for a picture, or a script."
            )
        found = reader(source, part)
    scripted = may_name_values(ctx, paths.resolve(ctx, split_member(ctx, path, "")[0]))
    withheld = f"{found.summary}\nIts content is withheld (share=schema)."
    schema_text = withheld if scripted else found.schema_text or withheld
    told = names_sent(found.tables) if ctx.options.share == "schema" and not scripted else ""
    text = head_and_tail(found.text, 2 * TEXT_LIMIT)
    return Result(text, found.summary + told, schema_text=schema_text)


def data_files(ctx: ToolContext, path: str) -> list[Path] | None:
    """Those of a folder or a glob that have a reader: no notebook, which changes at each save."""
    start = path if paths.resolve(ctx, path).exists() else split_pattern(path)[0]
    if not paths.is_inside(ctx, paths.resolve(ctx, start)) or paths.names_secret(ctx, start):
        return None  # a replay reads them again, with no card
    files = folders.files_meant(ctx, path)
    return files and [file for file in files if file.suffix.lower() in READERS]


def _tables_in(ctx: ToolContext, file: Path) -> Sequence[Description]:
    if file.suffix.lower() not in READERS.keys() - {".pdf", ".docx", ".zip"}:
        return ()
    with reading(ctx, str(file)) as (source, _):
        return READERS[file.suffix.lower()](source, "").tables


def split_member(ctx: ToolContext, path: str, part: str) -> tuple[str, str]:
    """`bundle.zip/data.csv` means the member `data.csv`."""
    inside = re.fullmatch(r"(.+?\.zip)[/\\](.+)", path, re.IGNORECASE)
    if inside and paths.resolve(ctx, inside[1]).is_file():
        return inside[1], inside[2]
    return path, part


@contextmanager
def reading(ctx: ToolContext, path: str, part: str = "") -> Iterator[tuple[Source, str]]:
    """The file or the archive's member that was meant, and which part of that."""
    file, member = split_member(ctx, path, part)
    target = paths.resolve(ctx, file)
    name = paths.shown(ctx, target)
    if not target.is_file():
        problem = "is not a file" if target.exists() else "does not exist"
        raise ToolError(f"{name} {problem}. Use list_files to see what is there.")
    # Scripts start from the kernel's folder, which need not be the workspace.
    here = Path.cwd()
    spelled = target.relative_to(here) if target.is_relative_to(here) else target
    source = Source(target, name, repr(spelled.as_posix()))
    try:
        if member and target.suffix.lower() == ".zip":
            with member_of(source, member) as source:
                if source.path.suffix.lower() == ".zip":
                    raise ToolError("An archive inside an archive is not opened. Use a script.")
                yield _with_content(source), part if file != path else ""
        else:
            yield _with_content(source), part
    except ToolError:
        raise
    except Exception as error:  # each library fails in its own ways on a damaged file
        detail = "" if ctx.options.share == "schema" else f": {one_line(str(error), 160)}"
        raise ToolError(
            f"{source.name} could not be read ({type(error).__name__}{detail}). It may be damaged, "
            "protected by a password, or not what its extension says."
        ) from error


def _with_content(source: Source) -> Source:
    if not source.path.stat().st_size:
        raise ToolError(f"{source.name} is empty (0 bytes). Ask the user to export it again.")
    return source
