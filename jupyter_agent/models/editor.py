"""Anthropic's editor tool, which Claude is trained on, mapped onto our own file tools."""

from collections.abc import Mapping
from typing import Any

from jupyter_agent.core.messages import Call

NAME = "str_replace_based_edit_tool"
DECLARATION = {"type": "text_editor_20250728", "name": NAME}
REPLACES = "edit_code"
# Each command's tool, and that tool's name for each of the command's arguments.
COMMANDS = {
    "view": ("read_code", {"path": "file"}),
    "create": ("create_file", {"path": "path", "file_text": "content"}),
    "str_replace": ("edit_code", {"path": "file", "old_str": "old_text", "new_str": "new_text"}),
    "insert": ("insert_lines", {"path": "file", "insert_line": "line", "insert_text": "text"}),
}


def to_ours(call: Call) -> Call:
    def refused(problem: str) -> Call:
        return Call(call.id, REPLACES, {}, problem)

    given = {name: value for name, value in call.arguments.items() if value is not None}
    command = given.get("command")
    if call.problem or not isinstance(command, str) or command not in COMMANDS:
        return refused(call.problem or f"`command` must be one of: {', '.join(COMMANDS)}.")
    if command == "str_replace":
        given.setdefault("new_str", "")
    if command == "insert" and "new_str" in given:  # its name in older versions of the tool
        given.setdefault("insert_text", given["new_str"])
    tool, names = COMMANDS[command]
    if missing := [name for name in names if name not in given]:
        return refused(f"{command} needs `{'` and `'.join(missing)}`.")
    arguments = {ours: given[theirs] for theirs, ours in names.items()}
    if command == "view" and given.get("view_range"):
        match given["view_range"]:
            case [int(first), -1] if first >= 1:
                arguments["offset"] = first
            case [int(first), int(last)] if 1 <= first <= last:
                arguments |= {"offset": first, "limit": last - first + 1}
            case _:
                return refused("`view_range` must be [first, last], from 1; -1 is the last line.")
    return Call(call.id, tool, arguments)


def to_theirs(call: Call) -> tuple[str, Mapping[str, Any]]:
    """An earlier call, in terms of the tools that Claude is offered."""
    for command in ("str_replace", "insert"):
        tool, names = COMMANDS[command]
        if call.name == tool:
            given = {theirs: call.arguments.get(ours) for theirs, ours in names.items()}
            return NAME, {"command": command} | {n: v for n, v in given.items() if v is not None}
    return call.name, call.arguments
