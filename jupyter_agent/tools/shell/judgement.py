"""Whether a command line runs, asks or is refused. Each of its commands is judged by itself."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from jupyter_agent.context import ToolContext
from jupyter_agent.core.effects import Ask, Assessment, Effect
from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.text import one_line
from jupyter_agent.tools.pytest_gate import ONCE_A_KERNEL, PYTEST
from jupyter_agent.tools.shell import forbidden, read_only
from jupyter_agent.tools.shell.moderation import moderate
from jupyter_agent.tools.shell.parsed import UNKNOWN, Parsed, Redirect, TooDeep, Word
from jupyter_agent.tools.shell.places import STREAMS, Names, Places, Refused
from jupyter_agent.tools.shell.read_only import Operands, Reading

LONGEST = 20_000  # characters
MOST_COMMANDS, MOST_WORDS = 300, 3000  # with redirects, patterns, wrappers and inner shells
RUNS = frozenset({Effect.PROCESS})


def assess_command(ctx: ToolContext, command: str, *, powershell: bool = False) -> Assessment:
    if not command.strip() or "\0" in command:
        raise ToolError("The command is empty, or has a NUL character in it.")
    if len(command) > LONGEST:
        return Assessment(RUNS, refusal=f"It is over {LONGEST:,} characters. Put it in a file.")
    if powershell:
        from jupyter_agent.tools.shell.powershell_syntax import parse
    else:
        from jupyter_agent.tools.shell.bash_syntax import parse
    judge = Judge(ctx, parse)
    try:
        judge.line(command)
    except Refused as refusal:
        return Assessment(RUNS, refusal=one_line(str(refusal), 300))
    except (TooDeep, RecursionError):
        return Assessment(
            RUNS, refusal="The command is too long or too nested to check. Split it up."
        )
    language = "powershell" if powershell else "bash"
    card = partial(Assessment, title="Run this command?", body=command, language=language)
    if not judge.doubts and not judge.runs_pytest:
        return card(RUNS) if judge.allowed_by_user else card()
    review = None if ctx.options.moderation_model == "off" else partial(moderate, ctx, command)
    if not judge.doubts:
        return card(RUNS, Ask.YES, grant=PYTEST, notes=(ONCE_A_KERNEL,), review=review)
    notes = (one_line(judge.doubts[0]), "/undo cannot take back what a command does.")
    return card(RUNS, Ask.YES, notes=notes, review=review)


def _listed(words: Sequence[str], entries: Sequence[str]) -> bool:
    """An entry is a command's first words, such as `make` or `git commit`."""
    starts = filter(None, (entry.split() for entry in entries))
    return any(list(words[: len(start)]) == start for start in starts)


class Judge:
    """Raises Refused, or else leaves its reasons for asking in `doubts`."""

    def __init__(self, ctx: ToolContext, parse: Callable[[str], Parsed]) -> None:
        self._options, self._parse = ctx.options, parse
        self.doubts: list[str] = []
        self.runs_pytest = self.allowed_by_user = False
        self._places = Places(ctx, self.doubts)
        self._commands_left, self._words_left = MOST_COMMANDS, MOST_WORDS

    def line(self, text: str) -> None:
        parsed = self._parse(text)
        redirects = [part for part in parsed.parts if isinstance(part, Redirect)]
        self._spend(len(redirects), len(parsed.assigned))
        for part in parsed.parts:
            if not isinstance(part, Redirect):
                self._command([w for word in part.words for w in self._places.expanded(word)])
        for redirect in redirects:  # last, so that they are judged from every folder
            for target in self._places.expanded(redirect.target):
                self._redirect(target.text, redirect.writes)
        for value in parsed.assigned:
            for word in self._places.expanded(value):
                self._places.check_if_path(word.text)
        self.doubts += parsed.doubts

    def _redirect(self, target: str, writes: bool) -> None:
        if writes and target not in STREAMS:
            self._places.check_written(target)
            self.doubts.append(f"It writes to {target}.")
        else:
            self._places.check(target)

    def _spend(self, commands: int, words: int) -> None:
        self._commands_left -= commands
        self._words_left -= words
        if min(self._commands_left, self._words_left) < 0:
            raise TooDeep

    def _command(self, words: Sequence[Word]) -> None:
        self._spend(1, len(words))
        texts = [word.text for word in words]
        if refusal := forbidden.refusal(texts):
            raise Refused(refusal)
        denied = self._options.shell_deny
        if _listed(texts, denied) or _listed([forbidden.program(texts[0]), *texts[1:]], denied):
            raise Refused(f"{texts[0]} is on the user's shell_deny list.")
        if texts[0] in ("cd", "pushd"):
            self._change_folder(texts[1:])
        elif not self._is_known(words):
            self._unknown(words)

    def _change_folder(self, arguments: list[str]) -> None:
        operands = [text for text in arguments if not text.startswith(("-", "+"))]
        if len(arguments) != 1 or not operands:
            self.doubts.append("The folder that it runs in cannot be told from the command.")
        self._places.enter(operands[0] if operands else "." if arguments else str(Path.home()))

    def _is_known(self, words: Sequence[Word]) -> bool:
        texts = [word.text for word in words]
        if texts[0] in ("python", "python3") and texts[1:3] == ["-m", "pytest"]:
            words, texts = words[2:], texts[2:]
        if texts[:2] == ["git", "--no-pager"]:
            words, texts = [words[0], *words[2:]], ["git", *texts[2:]]
        length = 2 if texts[0] == "git" else 1
        name, arguments = " ".join(texts[:length]), words[length:]
        if name == "echo":
            return not words[0].globbed  # whatever follows, it only prints
        # A substitution may turn into any option or path, and " " is in no program's name.
        if any(UNKNOWN in text for text in texts) or " " in texts[0] or words[0].globbed:
            return False
        if not (reading := read_only.read(name, texts[length:])):
            return False
        self._check_operands(name, reading, arguments)
        if name == "pytest" and any(word.text.startswith("@") for word in arguments):
            self.doubts.append("It takes arguments from a file.")
        if name == "pytest" and not reading.operands and not self._places.is_test_target("."):
            self.doubts.append("It runs pytest outside the project's test folder.")
        if name == "pytest" and _listed(texts, self._options.shell_allow):
            self.allowed_by_user = True
        elif name == "pytest":
            self.runs_pytest = True
        elif texts[0] == "git":
            self._check_git(name, reading, arguments)
        return True

    def _check_operands(self, name: str, reading: Reading, arguments: Sequence[Word]) -> None:
        if reading.kind is Operands.TEXT:
            return
        # Bash may sort a pattern's matches otherwise, so any of them may be an operand.
        operands = [w for i, w in enumerate(arguments) if w.globbed or i in reading.operands]
        for word in operands:
            shows_content = reading.kind is not Operands.NAMES
            self._places.check(word.text, secrets=shows_content or not word.globbed)
            if name == "diff" and self._places.is_folder(word.text):
                self._places.check_tree(word.text)
                self.doubts.append("It compares whole folders.")
            if name == "pytest" and not self._places.is_test_target(word.text):
                self.doubts.append(f"{word.text} is not one of the project's tests.")
        for index in reading.late_values:
            try:
                self._places.check(arguments[index].text)
            except Refused:
                self.doubts.append("One of its options may name a file, which was not checked.")
        if reading.kind is Operands.TREES:
            names = Names.chosen_by(reading.options)
            for text in [word.text for word in operands] + ([] if reading.operands else ["."]):
                self._places.check_tree(text, names)

    def _check_git(self, name: str, reading: Reading, arguments: Sequence[Word]) -> None:
        if not self._places.is_plain_repository():
            self.doubts.append("This repository's settings may make git run other programs.")
        if name == "git diff" and not reading.options.keys() & {"stat", "name-only", "name-status"}:
            operands = [arguments[index].text for index in reading.operands]
            files = [text for text in operands if text != "HEAD"]
            # Anything that is not a file may be a commit or a pattern, which can hold any file.
            others = [text for text in files if not self._places.is_file(text)]
            if not all(map(self._places.is_folder, others)) or (
                (others or not files) and self._places.tracks_secret()
            ):
                self.doubts.append("The diff may show a file that holds keys or credentials.")

    def _unknown(self, words: Sequence[Word]) -> None:
        texts = [word.text for word in words]
        if _listed(texts, self._options.shell_allow) and not any(UNKNOWN in t for t in texts):
            self.allowed_by_user = True
        else:
            self.doubts.append(f"`{one_line(' '.join(texts), 50)}` is not known to be read-only.")
        starts, scripts = list(forbidden.inner_starts(texts)), forbidden.inner_scripts(texts)
        for start in starts:
            self._command(words[start:])
        for script in scripts:
            self.line(script)
        for text in forbidden.written(texts):
            if text not in STREAMS:
                self._places.check_written(text)
        # What a wrapper runs has been judged as a command of its own.
        own = texts if texts[0] == "find" or not starts else texts[: starts[0]]
        for text in forbidden.without_script(own)[1:]:
            if text not in scripts:
                self._places.check_if_path(text)
        if forbidden.searches_folders(texts):  # one unknown option must not open the secrets
            after_pattern = [text for text in texts[1:] if not text.startswith("-")][1:]
            named = list(filter(self._places.exists, after_pattern))
            for text in named or ["."]:
                self._places.check_tree(text)
