"""Taking a PowerShell command line apart, with cmdlets given the names of their POSIX peers."""

import os
import re

import tree_sitter_powershell
from tree_sitter import Language, Node, Parser

from jupyter_agent.tools.shell.parsed import DEEPEST, Command, Parsed, Redirect, TooDeep, Word

PEERS = {
    "ls": "get-childitem gci dir ls",
    "cat": "get-content gc type cat",
    "pwd": "get-location gl pwd",
    "echo": "write-output write-host echo",
    "cd": "set-location sl chdir cd",
    "rm": "remove-item ri del erase rd rmdir rm",
    "mv": "move-item mi move rename-item ren mv",
    "cp": "copy-item cpi copy cp",
    "tee": "set-content add-content clear-content out-file new-item tee-object",
    "curl": "invoke-webrequest iwr invoke-restmethod irm start-bitstransfer send-mailmessage "
    "test-connection test-netconnection resolve-dnsname enter-pssession new-pssession",
    "eval": "invoke-expression iex",
}
SAME_EVERYWHERE = frozenset({"git", "pytest", "python"})
PLAIN_NODES = frozenset({"program", "statement_list", "pipeline", "pipeline_chain"})
JOINERS = frozenset({"|", "empty_statement", "pipeline_chain_tail"})
PLAIN_WORD = r"(?a)(?:[A-Za-z]:[\\/])?[\w./\\*-]+|'[\w./\\ -]+'|\"[\w./\\ -]+\""
UNUSUAL = "It uses PowerShell syntax that is not known to be read-only."


def parse(command: str) -> Parsed:
    parsed = Parsed()
    source = f"{command}\n".encode(errors="replace")
    root = Parser(Language(tree_sitter_powershell.language())).parse(source).root_node
    if root.has_error or not re.fullmatch(r"[\w./\\*:'\" \n;|&-]*", command, re.ASCII):
        parsed.doubts.append(UNUSUAL)
    _read(root, parsed, 0)
    return parsed


def _read(node: Node, parsed: Parsed, depth: int) -> None:
    if depth > DEEPEST:
        raise TooDeep
    if node.type == "command":
        _command(node, parsed, depth)
    elif node.type not in JOINERS:
        if node.type not in PLAIN_NODES:
            parsed.doubts.append(UNUSUAL)
        if node.type == "string_literal":
            parsed.assigned.append(_word(_text(node)))
        for child in node.children:
            _read(child, parsed, depth + 1)


def _command(node: Node, parsed: Parsed, depth: int) -> None:
    elements = [e for c in node.children for e in (c.children if "elements" in c.type else [c])]
    texts = [""]
    for element in elements:
        if element.type == "redirection":
            if element.child_count > 1:
                parsed.parts.append(Redirect(_word(_text(element.children[-1])), writes=True))
        elif element.type == "command_argument_sep":
            texts.append("")
        elif element.type != "command_invokation_operator":
            texts[-1] += _text(element)
        if not re.fullmatch(f"{PLAIN_WORD}| +", _text(element)):
            parsed.doubts.append(UNUSUAL)
            _read(element, parsed, depth + 1)
    if not all(re.fullmatch(PLAIN_WORD, text) for text in texts if text):
        parsed.doubts.append(UNUSUAL)
    if words := [_word(part) for text in texts for part in text.split(",") if part]:
        parsed.parts.append(Command(_as_posix(words, parsed)))


def _as_posix(words: list[Word], parsed: Parsed) -> tuple[Word, ...]:
    name = words[0].text.lower()
    peer = next((peer for peer, names in PEERS.items() if name in names.split()), None)
    if not peer:
        if name not in SAME_EVERYWHERE:  # Windows has a find, a sort and a date of its own
            parsed.doubts.append(f"{name} is not known to be read-only.")
        return (Word(name), *words[1:])
    arguments = []
    for word in words[1:]:
        flag = word.text.lower()
        if not flag.startswith("-"):
            arguments.append(word)
        elif len(flag) > 1 and "-recurse".startswith(flag):
            arguments.append(Word("-R"))
        elif flag != "-path":
            parsed.doubts.append(UNUSUAL)
    return (Word(peer), *arguments)


def _word(text: str) -> Word:
    text = re.sub(r"['\"`]", "", text.strip()).replace("\\", "/")
    text = os.path.expanduser(re.sub(r"(?i)^\$(home|env:userprofile)\b", "~", text))  # noqa: PTH111
    return Word(text, text if "*" in text or "?" in text else "")


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")
