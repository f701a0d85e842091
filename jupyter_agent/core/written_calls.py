"""Finding the calls that a model wrote in its text: fenced Python, JSON or tagged."""

import ast
import json
import re
from collections.abc import Collection, Iterator
from itertools import islice
from typing import Any

from jupyter_agent.core.code_blocks import blocks
from jupyter_agent.core.loading import lazy_regex
from jupyter_agent.core.messages import Call
from jupyter_agent.core.turn import new_id

JSON_START = lazy_regex(r'\{\s*"(?:name|tool|function|type|id|arguments|parameters)"\s*:')
TAGGED = lazy_regex(r"<function=(\w+)>(.*?)</function>", re.DOTALL)
TAGGED_ARGUMENT = lazy_regex(r"<parameter=(\w+)>\n?(.*?)\n?</parameter>", re.DOTALL)
OPENER = lazy_regex(r"(?:<tool_call>|<\|python_tag\|>|\[TOOL_CALLS\]|```\w*|\[|\s){1,40}$")
THINKING_START = lazy_regex(r"\s*+(?:<(think|thinking|thought|reasoning)>|\[THINK\])")
CLOSING_TAG = r"(?:</think(?:ing)?>|\[/THINK\])"
# A tag that is written about stands in quotes, or in the middle of a sentence.
THINKING_END = lazy_regex(
    rf"""(?<![ `'"(]){CLOSING_TAG}(?![`'"])|{CLOSING_TAG}(?=[ \t]*+\r?\n)"""
    rf"""|(?<=[.!?\s] ){CLOSING_TAG}(?=\s*+\S)|(?<= ){CLOSING_TAG}(?= ?[A-Z])"""
)
MOST_CANDIDATES = 64

Found = tuple[int, str, dict[str, Any]]


def without_thinking(text: str) -> tuple[str, str]:
    """The reply proper, and the tagged thinking that some servers leave at its start.

    Where the model's template opens the block, only its end is in the reply.
    """
    thoughts, position = [], 0
    while start := THINKING_START.match(text, position):
        closing = f"</{start[1]}>" if start[1] else "[/THINK]"
        if (stop := text.find(closing, start.end())) < 0:
            stop = len(text)
        thoughts.append(text[start.end() : stop])
        position = stop + len(closing)
    if thoughts:
        return text[position:].lstrip(), "".join(thoughts).strip()
    end = ("</think" in text or "[/THINK]" in text) and THINKING_END.search(text)
    thinking = text[: end.start()] if end else ""
    if not end or thinking.count("```") % 2 or end[0].replace("/", "") in thinking:  # only quoted
        return text, ""
    return text[end.end() :].lstrip(), thinking.strip()


def fenced_script(text: str) -> tuple[str, Call] | None:
    """The text before the first Python block, and its call. What follows it is imagined."""
    for block in islice(blocks(text), MOST_CANDIDATES):
        if source := block.script:
            return text[: block.start].strip(), Call(call_id(), "run_script", {"source": source})
    return None


def after_script(text: str) -> str:
    """What follows the first Python block, once that is closed."""
    found = islice(blocks(text), MOST_CANDIDATES)
    return next((text[block.end :] for block in found if block.end and block.script), "")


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
