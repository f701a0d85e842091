"""Finding the calls that a model wrote in its text: fenced Python, JSON or tagged."""

import ast
import json
import re
import textwrap
import warnings
from collections.abc import Collection, Iterator
from typing import Any

from jupyter_agent.core.markdown import markdown_parser
from jupyter_agent.core.messages import Call
from jupyter_agent.core.turn import new_id

PYTHON = r"\{?\.?(?:i?python3?|py3?|pycon|tool_code)"  # as a block's label
OPEN_FENCE = re.compile(
    rf"(?<![`~])(?P<fence>`{{3,}}+|~{{3,}}+) ?{PYTHON}(?:[ \t,:}}][^`\n]{{0,80}})?\r?\n", re.I
)
FENCE = re.compile(OPEN_FENCE.pattern + r"(?P<code>(?s:.*?))(?m:^)[ \t]*+(?P=fence)", re.IGNORECASE)
JSON_START = re.compile(r'\{\s*"(?:name|tool|function|type|id|arguments|parameters)"\s*:')
TAGGED = re.compile(r"<function=(\w+)>(.*?)</function>", re.DOTALL)
TAGGED_ARGUMENT = re.compile(r"<parameter=(\w+)>\n?(.*?)\n?</parameter>", re.DOTALL)
OPENER = re.compile(r"(?:<tool_call>|<\|python_tag\|>|\[TOOL_CALLS\]|```\w*|\[|\s){1,40}$")
# A tag that is written about has a space, a quote or a backtick before it.
THINKING_END = re.compile(r"""(?<![ `'"(])</think>(?![`'"])|</think>(?=\n\n)""")
MOST_CANDIDATES = 64
TYPED_AT_PROMPT = re.compile(r"^(?:>>>|\.\.\.|In ?\[\d*\]:| +\.\.\.:) (.*)", re.MULTILINE)
IN_PRINTED_VALUES = ("np", "datetime")  # as in np.float64(1.5)

Found = tuple[int, str, dict[str, Any]]


def without_thinking(text: str) -> tuple[str, str]:
    """The reply proper, and the `<think>` block that some servers leave at its start.

    Where the model's template opens the block, only its end is in the reply.
    """
    if not text[:64].lstrip().startswith("<think>"):
        end = "</think>" in text and THINKING_END.search(text)
        thinking = text[: end.start()] if end else ""
        if not end or thinking.count("```") % 2 or "<think>" in thinking:  # it is only quoted
            return text, ""
        return text[end.end() :].lstrip(), thinking.strip()
    thinking, _, rest = text.lstrip().removeprefix("<think>").partition("</think>")
    return rest.lstrip(), thinking.strip()


def fenced_script(text: str) -> tuple[str, Call] | None:
    """The text before the first Python block, and its call. What follows it is imagined."""
    if not (found := _labelled_block(text) or _bare_block(text)):
        return None
    before, source = found
    return before.strip(), Call(call_id(), "run_script", {"source": as_script(source)})


def as_script(block: str) -> str:
    """Of a session at a prompt, only what was typed: the output that it shows is imagined."""
    source = textwrap.dedent(block).strip()
    return "\n".join(TYPED_AT_PROMPT.findall(source)) if TYPED_AT_PROMPT.match(source) else source


def reads_as_python(block: str) -> bool:
    """For a block with no label, which may as well quote output: it imports, prints or calls."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(as_script(block))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return any(map(_acts, ast.walk(tree)))


def _acts(node: ast.AST) -> bool:
    match node:
        case ast.Call(func=ast.Attribute(value=ast.Name(id=owner))):
            return owner not in IN_PRINTED_VALUES
        case ast.Call(func=ast.Attribute() | ast.Name(id="print" | "display")):
            return True
    return isinstance(node, ast.Import | ast.ImportFrom)


def _labelled_block(text: str) -> tuple[str, str] | None:
    if not (opening := OPEN_FENCE.search(text)):
        return None
    block = FENCE.match(text, opening.start())
    rest = text[opening.end() :].rstrip().removesuffix(opening["fence"][:3])
    return text[: opening.start()], block["code"] if block else rest


def _bare_block(text: str) -> tuple[str, str] | None:
    if not re.search(r"(?:```|~~~)[ \t]*+\r?\n", text):
        return None
    for token in markdown_parser("commonmark", html=False).disable("inline").parse(text):
        is_bare = token.type == "fence" and not token.info.strip()
        if is_bare and token.map and reads_as_python(token.content):
            return "\n".join(text.split("\n")[: token.map[0]]), token.content
    return None


def written_calls(text: str, names: Collection[str]) -> tuple[str, tuple[Call, ...]]:
    """The text before the first call of a known tool, and all such calls."""
    every = [*_json_calls(text), *_tagged_calls(text), *_python_call(text)]
    found = sorted((call for call in every if call[1] in names), key=lambda call: call[0])
    if not found:
        return text, ()
    calls = tuple(Call(call_id(), name, arguments) for _, name, arguments in found)
    return OPENER.sub("", text[: found[0][0]]), calls


def call_id() -> str:
    return f"call_{new_id()}"


def _json_calls(text: str) -> Iterator[Found]:
    decoder, position = json.JSONDecoder(strict=False), 0
    for _ in range(MOST_CANDIDATES):
        if not (start := JSON_START.search(text, position)):
            return
        try:
            value, position = decoder.raw_decode(text, start.start())
            value = value["function"] if isinstance(value.get("function"), dict) else value
            arguments = value.get("arguments", value.get("parameters", value.get("input")))
            arguments = json.loads(arguments) if isinstance(arguments, str) else arguments
        except (ValueError, RecursionError):
            position = start.end()
            continue
        name = value.get("name", value.get("tool", value.get("function")))
        if isinstance(name, str) and isinstance(arguments, dict):
            yield start.start(), name, arguments


def _tagged_calls(text: str) -> Iterator[Found]:
    for match in TAGGED.finditer(_up_to_last("</function>", text)):
        arguments = TAGGED_ARGUMENT.findall(_up_to_last("</parameter>", match[2]))
        yield match.start(), match[1], dict(arguments)


def _up_to_last(tag: str, text: str) -> str:
    """Or each opening tag that is never closed would scan the rest of the text."""
    return "".join(text.rpartition(tag)[:2])


def _python_call(text: str) -> Iterator[Found]:
    """A reply that is nothing but `tool(argument="...")`."""
    if not re.fullmatch(r"\w+\(\s*\w+\s*=.*\)", text.strip(), re.DOTALL):
        return
    try:
        node = ast.parse(text.strip(), mode="eval").body
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
            arguments = {str(word.arg): ast.literal_eval(word.value) for word in node.keywords}
            yield 0, node.func.id, json.loads(json.dumps(arguments))
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return
