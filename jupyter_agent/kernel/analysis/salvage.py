"""Values taken from a failed script, as plain code that makes them again.

A script that uses `jupyter_agent.salvage` is recorded with the lines that succeeded, in a function
so that all else which they did stays rolled back.
"""

import ast
import re
from collections.abc import Set

SALVAGE = "_salvage"
THROUGH_PACKAGE = re.compile(r"\bjupyter_agent\.salvage\b")
IMPORTED = re.compile(
    r"\bfrom jupyter_agent import salvage(?: as (\w+))?(?=[ \t]*(?:$|[;#]))", re.M
)
PACKAGE_IMPORT = re.compile(r"\bimport jupyter_agent(?=[ \t]*(?:$|[;#]))", re.M)
FAILED_LINE = re.compile(r'File "<script>", line (\d+)')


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


def good_lines(source: str, report: str, existing: Set[str], saved: Set[str]) -> str:
    """Code that fills the salvage as this failure did. Empty if there can be none.

    `existing` are the kernel's variables, and `saved` the names that the failure left in it.
    """
    from jupyter_agent.kernel.analysis.statements import as_python

    if not saved or not (failed := FAILED_LINE.search(report)):
        return ""
    try:
        body = ast.parse(as_python(source)).body
        good = [node for node in body if (node.end_lineno or 0) < int(failed[1])]
        if not good:
            return ""
        names = [n for node in good for n in ast.walk(node) if isinstance(n, ast.Name)]
        stored = {name.id for name in names if not isinstance(name.ctx, ast.Load)}
        own = sorted({name.id for name in names} & existing & (saved | stored))
        copies = ", ".join(f"{name}=__import__('copy').deepcopy({name})" for name in own)
        function = ast.parse(f"def _failed_script({copies}): return locals()").body[0]
        assert isinstance(function, ast.FunctionDef)
        function.body[:0] = good
        code = f"{ast.unparse(function)}\n\n\n{SALVAGE} = _failed_script()"
        compile(code, "<script>", "exec")
    except (SyntaxError, ValueError, RecursionError):
        return ""
    return f"# The lines that succeeded in a script that then failed.\n{code}"
