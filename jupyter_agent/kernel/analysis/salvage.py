"""Values taken from a failed script, as plain code that makes them again.

A script that uses `jupyter_agent.salvage` is recorded with the lines that succeeded, in a function
so that all else which they did stays rolled back.
"""

import ast
import re
from collections.abc import Set
from typing import NamedTuple

from jupyter_agent.core.loading import lazy_regex

SALVAGE = "_salvage"
THROUGH_PACKAGE = lazy_regex(r"\bjupyter_agent\.salvage\b")
IMPORTED = lazy_regex(
    r"\bfrom jupyter_agent import salvage(?: as (\w+))?(?=[ \t]*(?:$|[;#]))", re.M
)
PACKAGE_IMPORT = lazy_regex(r"\bimport jupyter_agent(?=[ \t]*(?:$|[;#]))", re.M)
FAILED_LINE = lazy_regex(r'File "<script>", line (\d+)')


def with_local_salvage(source: str) -> str:
    """The same lines, reading a variable in place of the package's attribute."""
    if "salvage" not in source:
        return source
    source = IMPORTED.sub(lambda match: f"{match[1] or 'salvage'} = {SALVAGE}", source)
    return THROUGH_PACKAGE.sub(SALVAGE, source)


def without_package(source: str) -> str:
    local = with_local_salvage(source)
    return (
        local if local == source or "jupyter_agent." in local else PACKAGE_IMPORT.sub("pass", local)
    )


def uses_salvage(source: str) -> bool:
    return with_local_salvage(source) != source


class GoodLines(NamedTuple):
    code: str  # fills the salvage as the failure did
    lacks: frozenset[str]  # but for these, which the failing statement had begun on


def good_lines(source: str, report: str, existing: Set[str], saved: Set[str]) -> GoodLines | None:
    """`existing` are the kernel's variables, and `saved` the names that the failure salvaged."""
    from jupyter_agent.kernel.analysis.reading import read_tree
    from jupyter_agent.kernel.analysis.statements import as_python
    from jupyter_agent.kernel.analysis.usage import Touch

    if not saved or not (failed := FAILED_LINE.search(report)):
        return None
    try:
        body = ast.parse(as_python(source)).body
        good = [node for node in body if (node.end_lineno or 0) < int(failed[1])]
        begun = [node for node in body[len(good) :] if node.lineno <= int(failed[1])]
        done, failing = (read_tree(ast.Module(nodes, [])) for nodes in (good, begun))
        written = {name for name, how in failing.touches.items() if how & Touch.ALL_WRITES}
        is_simple = len(begun) == 1 and not hasattr(begun[0], "body")  # then it bound nothing
        made = saved & (done.binds | done.reads.keys()) - written - (
            set() if is_simple else failing.binds
        )
        own = sorted(done.reads.keys() & existing & (saved | done.binds))
        # A function can only delete a name of its own.
        names = (each for node in good for each in ast.walk(node) if isinstance(each, ast.Name))
        deleted = {each.id for each in names if isinstance(each.ctx, ast.Del)} & existing
        given = dict.fromkeys(sorted(deleted), "None")
        given |= {name: f"__import__('copy').deepcopy({name})" for name in own}
        copies = ", ".join(f"{name}={value}" for name, value in given.items())
        values = ", ".join(f"{name!r}: {name}" for name in sorted(made))
        function = ast.parse(f"def _failed_script({copies}): return {{{values}}}").body[0]
        assert isinstance(function, ast.FunctionDef)
        function.body[:0] = good
        code = f"{ast.unparse(function)}\n\n\n{SALVAGE} = _failed_script()"
        compile(code, "<script>", "exec")
    except (SyntaxError, ValueError, RecursionError):
        return None
    remark = "# The lines that succeeded in a script that then failed."
    return GoodLines(f"{remark}\n{code}", frozenset(saved - made)) if made else None
