"""Finding a Python function or class by its name, and replacing a function."""

import ast
import io
import re
import tokenize
import warnings
from collections.abc import Iterator

from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.text import one_line
from jupyter_agent.files.text import LINE_END, TextFile, lines_of, readable

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef


def parse(text: str, name: str) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(readable(text))
    except SyntaxError as error:
        raise ToolError(f"{name} is not valid Python: see line {error.lineno}.") from None
    except (ValueError, RecursionError, MemoryError):
        raise ToolError(f"{name} cannot be parsed as Python.") from None


def _definitions(node: ast.AST, prefix: str = "") -> Iterator[tuple[str, Definition]]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, Definition):
            yield prefix + child.name, child
            yield from _definitions(child, f"{prefix}{child.name}.")
        elif not isinstance(child, ast.expr):
            yield from _definitions(child, prefix)


def find(text: str, file: str, name: str) -> Definition:
    """`name` may be qualified, as in `Model.fit`."""
    name = re.sub(r"^(async def|def|class) +|\(.*", "", name.strip()).replace("::", ".")
    known = list(_definitions(parse(text, file)))
    found = [(full, node) for full, node in known if full == name]
    found = found or [(full, node) for full, node in known if full.endswith(f".{name}")]
    if not found:
        names = one_line(", ".join(full for full, _ in known), 1500) or "none"
        raise ToolError(f"{file} defines no `{name}`. Its functions and classes: {names}.")
    if len(found) > 1:
        places = one_line(", ".join(f"{full} (line {node.lineno})" for full, node in found), 600)
        raise ToolError(f"`{name}` could be {places}. Give the full name, or go by lines or text.")
    return found[0][1]


def span(node: ast.stmt) -> tuple[int, int]:
    """Its first and last line, decorators included."""
    decorators = node.decorator_list if isinstance(node, Definition) else []
    return min([node.lineno, *(d.lineno for d in decorators)]), node.end_lineno or node.lineno


def with_function(source: TextFile, file: str, name: str, replacement: str) -> str:
    """The file's text with a whole new `def`, or with a new body under the old one."""
    old, lines = find(source.text, file, name), lines_of(source.text)
    if isinstance(old, ast.ClassDef):
        raise ToolError(f"`{name}` is a class. Name one of its methods, or use edit_code.")
    replacement = _indented(re.sub(LINE_END, "\n", replacement).rstrip().lstrip("\n"), "")
    statements = parse(replacement, "The replacement").body
    if not statements:
        raise ToolError("The replacement has no code. To remove a function, use edit_code.")
    functions = [node for node in statements if isinstance(node, Function)]
    indent, (first, last) = _indent_of(lines[old.lineno - 1]), span(old)
    if functions == statements or any(node.name == old.name for node in functions):
        keeps_decorators = statements[0] in functions and not functions[0].decorator_list
        if old.decorator_list and not keeps_decorators and not functions[0].decorator_list:
            raise ToolError(f"`{name}` has decorators. Give them too, or start with the `def`.")
        head, new = "".join(lines[: (old.lineno if keeps_decorators else first) - 1]), ""
    else:
        head, body_indent = _through_signature(lines, old)
        new, indent = "\n", body_indent or indent + ("\t" if "\t" in indent else "    ")
    new += _indented(replacement, indent) + ("\n" if lines[last - 1][-1] in "\r\n" else "")
    text = head + source.with_own_ends(new) + "".join(lines[last:])
    parse(text, f"With this replacement, {file}")
    return text


def _indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def _through_signature(lines: list[str], function: Function) -> tuple[str, str]:
    """The text up to the function's colon, and its body's indentation if it has lines."""
    depth, start = 0, function.lineno - 1
    plain = (line.rstrip("\r\n") + "\n" for line in lines[start:])
    for token in tokenize.generate_tokens(lambda: readable(next(plain, ""))):
        if token.type == tokenize.OP:
            depth += (token.string in "([{") - (token.string in ")]}")
            if token.string == ":" and not depth:
                break
    row, column = start + token.end[0] - 1, token.end[1]
    if function.body[0].lineno == row + 1:
        return "".join(lines[:row]) + lines[row][:column], ""
    head = "".join(lines[:row]) + lines[row].rstrip("\r\n")
    return head, _indent_of(lines[function.body[0].lineno - 1])


def _indented(code: str, indent: str) -> str:
    """Move code to this indentation. Lines inside a string are data, and stay as they are."""
    lines, inside = code.split("\n"), _lines_inside_strings(code)
    present = next((_indent_of(line) for line in lines if line.strip()[:1] not in ("", "#")), "")
    return "\n".join(
        line if number in inside else indent + line.removeprefix(present) if line.strip() else ""
        for number, line in enumerate(lines, 1)
    )


def _lines_inside_strings(code: str) -> set[int]:
    inside: set[int] = set()
    starts_statement = True  # then a string is a docstring, which moves with the code
    try:
        for token in tokenize.generate_tokens(io.StringIO(readable(code)).readline):
            if not starts_statement:
                inside.update(range(token.start[0] + 1, token.end[0] + 1))
            if token.type not in (tokenize.COMMENT, tokenize.NL):
                starts_statement = token.type in (tokenize.NEWLINE, tokenize.INDENT)
    except (tokenize.TokenError, SyntaxError):
        pass  # parsing it will name the line
    return inside
