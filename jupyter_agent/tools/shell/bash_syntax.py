"""Taking a bash command line apart.

tree-sitter's grammar and bash disagree in corners (line continuations, here-documents, backticks).
So only a small, plain subset is trusted. The rest is still taken apart, for refusals, with a doubt.
"""

import glob
import os
import re
from pathlib import Path

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from jupyter_agent.tools.shell.parsed import (
    DEEPEST,
    UNKNOWN,
    Command,
    Parsed,
    Redirect,
    TooDeep,
    Word,
)

SEQUENCES = frozenset({"program", "list", "pipeline", "subshell", "negated_command"})
JOINERS = frozenset({";", "&&", "||", "|", "|&", "(", ")", "!", "$(", "<(", "comment"})
REDIRECTS = frozenset({"file_redirect", "heredoc_redirect", "herestring_redirect"})
WORDS = frozenset({"word", "string", "raw_string", "concatenation", "ansi_c_string"})
UNUSUAL = "It uses shell syntax that is not known to be read-only."
MOST_ALTERNATIVES = 64

Piece = tuple[str, bool]  # text, and whether it is quoted


def parse(command: str) -> Parsed:
    parsed = Parsed()
    plain = command.replace("\\\n", "").replace("\n\\", "\n;\\")
    plain = re.sub(r"(?m)((?:^|[;&|])[ \t]*)(?=\{[^\s{}]*,)", r'\1""', plain)  # {a,b} is no block
    if plain != command or re.search(
        r"[^\S \t\n]|[\x00-\x08\x0e-\x1f\x7f\ufeff\u200b\u2060]", plain
    ):
        parsed.doubts.append(UNUSUAL)
    source = plain.encode(errors="replace")
    root = Parser(Language(tree_sitter_bash.language())).parse(source).root_node
    if root.has_error:
        parsed.doubts.append("Its syntax could not be parsed.")
    if source[: root.start_byte].strip(b" \t\n") or source[root.end_byte :].strip(b" \t\n"):
        parsed.doubts.append(UNUSUAL)
    Reader(source, parsed).statement(root, 0)
    return parsed


class Reader:
    def __init__(self, source: bytes, parsed: Parsed) -> None:
        self._source, self._parsed = source, parsed

    def statement(self, node: Node, depth: int) -> None:
        if depth > DEEPEST:
            raise TooDeep
        if node.type in ("command", "redirected_statement"):
            self._command(node, depth + 1)
        elif node.type in REDIRECTS:
            self._doubt()
            self._parsed.assigned += self._redirect(node, depth + 1)
        elif node.type in WORDS:  # a variable's value, a loop's list, a test's operand
            self._doubt()
            self._parsed.assigned += self._words(node, depth + 1)
        elif node.type not in JOINERS:
            if node.type not in SEQUENCES:
                self._doubt()
            self._sequence(node, depth + 1)

    def _sequence(self, node: Node, depth: int) -> None:
        self._check_gaps(node, rb"[ \t\n]*")
        for child in node.children:
            self.statement(child, depth)

    def _command(self, node: Node, depth: int) -> None:
        words, self_contained = self._command_words(node, depth), node.type == "command"
        if words:
            self._parsed.parts.append(Command(tuple(words)))
        elif self_contained:
            self._doubt()

    def _command_words(self, node: Node, depth: int) -> list[Word]:
        self._check_gaps(node, rb"[ \t]*")
        words: list[Word] = []
        previous_end = -1
        for index, child in enumerate(node.children):
            if child.type in REDIRECTS:
                # The grammar hangs the arguments that follow a redirect on the redirect.
                if later := self._redirect(child, depth + 1):
                    self._doubt()
                    words = (words or self._take_last_command()) + later
            elif node.type == "redirected_statement" or child.type == "variable_assignment":
                if child.type == "command" and not index:
                    words = self._command_words(child, depth + 1)
                else:
                    self.statement(child, depth + 1)
            else:
                if child.start_byte == previous_end:  # bash would read the two as one word
                    self._doubt()
                words += self._words(child, depth + 1)
            previous_end = child.end_byte
        return words

    def _take_last_command(self) -> list[Word]:
        commands = [part for part in self._parsed.parts if isinstance(part, Command)]
        return list(commands[-1].words) if commands else []

    def _redirect(self, node: Node, depth: int) -> list[Word]:
        """Returns the words that belong to the command."""
        if node.type == "heredoc_redirect":
            self._doubt()
            self._sequence(node, depth)
            return []
        self._check_gaps(node, rb"[ \t]*")
        parts = [child for child in node.children if child.type != "file_descriptor"]
        descriptors = [child for child in node.children if child.type == "file_descriptor"]
        operator = parts[0].type if parts else ""
        words = [word for part in parts[1:] for word in self._words(part, depth + 1)]
        if not words or any(not self._text(d).isdigit() for d in descriptors):
            self._doubt()
        elif operator != "<<<" and not (operator == ">&" and words[0].text in ("1", "2")):
            self._parsed.parts.append(Redirect(words[0], writes=operator != "<"))
        return words[1:]

    def _words(self, node: Node, depth: int) -> list[Word]:
        """One word, or several if it has braces."""
        pieces = self._pieces(node, depth)
        if pieces[:1] == [("~", False)]:
            pieces = self._with_home(pieces)
        if any(piece in pieces for piece in (("{", False), ("}", False), ("~", False))):
            self._doubt(unless=self._text(node).startswith("HEAD~") and "{" not in self._text(node))
        return [self._word(alternative) for alternative in _alternatives(pieces)]

    def _with_home(self, pieces: list[Piece]) -> list[Piece]:
        end = next((i for i, (text, _) in enumerate(pieces) if text == "/"), len(pieces))
        start = "".join(text for text, _ in pieces[:end])
        self._doubt(unless=start == "~" and end == 1)
        return [(os.path.expanduser(start), True), *pieces[end:]]  # noqa: PTH111

    def _word(self, pieces: list[Piece]) -> Word:
        text = "".join(text for text, _ in pieces)
        if not any((mark, False) in pieces for mark in "*?["):
            return Word(text)
        # Python's patterns differ from bash's in brackets, and in whether `.*` matches `..`.
        self._doubt(unless=not re.search(r"\[|(^|/)\.[^/]*[*?]", text))
        return Word(text, "".join(glob.escape(t) if quoted else t for t, quoted in pieces))

    def _pieces(self, node: Node, depth: int) -> list[Piece]:
        if depth > DEEPEST:
            raise TooDeep
        text = self._text(node)
        if node.type in ("command_name", "concatenation"):
            self._check_gaps(node, rb"")
            return [piece for child in node.children for piece in self._pieces(child, depth + 1)]
        if node.type in ("word", "number") and not node.children:
            found = re.findall(r"\\(.)|(.)", text, re.DOTALL)
            self._doubt(unless=not any(re.match(r"[\s$`'\"\\;&|<>()]", bare) for _, bare in found))
            self._doubt(unless=not text.startswith("#"))
            return [(escaped or bare, bool(escaped)) for escaped, bare in found]
        if node.type == "raw_string":
            return [(text[1:-1], True)]
        if node.type == "string":
            return self._quoted(node, depth)
        # What an unquoted substitution prints is matched against file names.
        self._doubt(unless=not (text.startswith("$(") and re.search(r"['\"\\]", text)))
        return [(self._expansion(node, depth), True)]

    def _quoted(self, node: Node, depth: int) -> list[Piece]:
        pieces: list[Piece] = []
        start = node.start_byte + 1
        inner = [child for child in node.named_children if child.type != "string_content"]
        for child in [*inner, None]:
            end = child.start_byte if child else node.end_byte - 1
            text = self._source[start:end].decode(errors="replace")
            bare = re.sub(r"\\.", "_", text, flags=re.DOTALL)
            self._doubt(unless=not re.search(r'[`"]|\$[^\s|)]', bare))
            pieces.append((re.sub(r'\\([$`"\\])', r"\1", text), True))
            if child:
                pieces.append((self._expansion(child, depth + 1), True))
                start = child.end_byte
        return pieces

    def _expansion(self, node: Node, depth: int) -> str:
        text = self._text(node)
        if node.type == "command_substitution" and text.startswith("$(") and text[2:3] != "(":
            self._sequence(node, depth + 1)
            return UNKNOWN
        if node.type == "process_substitution" and text.startswith("<("):
            self._sequence(node, depth + 1)
            return os.devnull
        if text == "$?":
            return UNKNOWN
        self._doubt()
        if node.type == "ansi_c_string":
            return _unescaped(text[2:-1])
        for child in node.named_children:
            self.statement(child, depth + 1)
        known = {"HOME": str(Path.home()), "PWD": "."}
        return known.get(text.strip("${}"), UNKNOWN) if node.is_named else text

    def _check_gaps(self, node: Node, allowed: bytes) -> None:
        """The grammar skips some text that bash gives a meaning to."""
        edges = [node.start_byte]
        for child in node.children:
            edges += [child.start_byte, child.end_byte]
        edges.append(node.end_byte)
        for start, end in zip(edges[::2], edges[1::2], strict=True):
            self._doubt(unless=bool(re.fullmatch(allowed, self._source[start:end])))

    def _text(self, node: Node) -> str:
        return self._source[node.start_byte : node.end_byte].decode(errors="replace")

    def _doubt(self, unless: bool = False) -> None:
        if not unless and UNUSUAL not in self._parsed.doubts:
            self._parsed.doubts.append(UNUSUAL)


def _unescaped(text: str) -> str:
    """The value of `$'...'`, which bash ends at a NUL."""

    def character(match: re.Match[str]) -> str:
        return chr(int(match[1], 16) if match[1] else int(match[2], 8))

    return re.sub(r"\\x([0-9a-fA-F]{1,2})|\\([0-7]{1,3})", character, text).partition("\0")[0]


def _alternatives(pieces: list[Piece]) -> list[list[Piece]]:
    """What `a{b,c}` stands for, as far as a limit."""
    done: list[list[Piece]] = []
    waiting = [pieces]
    while waiting and len(done) + len(waiting) <= MOST_ALTERNATIVES:
        word = waiting.pop()
        marks = "".join("_" if quoted else text for text, quoted in word)
        if not (braces := re.search(r"\{([^{},]*,[^{}]*)\}", marks)):
            done.append(word)
            continue
        start, options = braces.start(1), []
        for option in braces[1].split(","):
            middle = word[start : start + len(option)]
            options.append(word[: braces.start()] + middle + word[braces.end() :])
            start += len(option) + 1
        waiting += reversed(options)
    return done + waiting[::-1]
