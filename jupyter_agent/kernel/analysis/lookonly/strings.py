"""Strings that a library evaluates, turned into Python that can be checked like the rest."""

import ast
import re
from string import Formatter

QUOTED = r"""("(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')"""
QUERY_TOKEN = re.compile(QUOTED + r"|(`[^`'\"\n]*`)|@\s*(?=\w)")
FORMULA_TOKEN = re.compile(QUOTED + r"|[~:]")
VARIABLE = "variable_of_the_script_"  # what a query's `@` becomes
# Libraries pass strings to `str.format`, and matplotlib starts LaTeX when a setting says so.
NEVER_HARMLESS = re.compile(r"\{[^{}\s]{0,200}\._|usetex")


def _parsed(source: str) -> list[ast.expr] | None:
    try:
        lines = ast.parse("\n".join(line.strip() for line in source.splitlines())).body
    except (SyntaxError, ValueError):
        return None
    values = [line.value for line in lines if isinstance(line, ast.Expr | ast.Assign)]
    assigned = [name for line in lines if isinstance(line, ast.Assign) for name in line.targets]
    plain = all(isinstance(name, ast.Name) for name in assigned)
    return values if plain and len(values) == len(lines) else None


def _is_simply_quoted(text: str) -> bool:
    return not any(mark in text for mark in ('"""', "'''", "#", "\\", VARIABLE))


def parse_query(text: str) -> list[ast.expr] | None:
    """The expressions of a `DataFrame.query` or `eval`."""
    if not _is_simply_quoted(text):
        return None
    return _parsed(QUERY_TOKEN.sub(lambda m: m[1] or (" column " if m[2] else VARIABLE), text))


def parse_formula(text: str) -> list[ast.expr] | None:
    if not _is_simply_quoted(text):
        return None
    return _parsed(FORMULA_TOKEN.sub(lambda m: m[1] or "+", text.replace("\n", " ")))


def is_plain_template(text: str) -> bool:
    """Whether `text.format` reaches no attribute or item of its arguments."""
    try:
        return all(
            not re.search(r"[.\[]", field or "") and is_plain_template(specification or "")
            for _, field, specification, _ in Formatter().parse(text)
        )
    except ValueError:
        return False
