"""The commands that only look, each with the options that are known to keep it so."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from jupyter_agent.core.loading import frozen


class Operands(Enum):
    TEXT = auto()  # not paths
    NAMES = auto()  # paths whose content is not shown
    FILES = auto()
    TREES = auto()  # files, or folders whose every file is read


@frozen
class Usage:
    operands: Operands
    flags: str = ""  # letters
    valued: str = ""  # letters that take a value, which is never a path
    long: str = ""  # names; one that ends in `=` takes a value
    most: int | None = None  # operands, where one more would be written to
    each: str = ".*"  # what every operand must look like


@dataclass
class Reading:
    """A command's arguments, sorted by what they are. Operands are given by their positions."""

    kind: Operands
    operands: list[int] = field(default_factory=list)
    options: dict[str, list[str]] = field(default_factory=dict)
    late_values: list[int] = field(default_factory=list)  # macOS takes these for operands


TEXT, NAMES, FILES, TREES = Operands
DIGITS = "0123456789"
GREP = Usage(
    FILES,
    "EFGPHhIabcilLnoqrsvwxz" + DIGITS,
    "ABCem",
    "include= exclude= exclude-dir= ignore-case line-number recursive count color colour "
    "files-with-matches invert-match word-regexp fixed-strings extended-regexp only-matching "
    "context= after-context= before-context= max-count=",
)
HEAD = Usage(FILES, "qv" + DIGITS, "nc", "lines= bytes=")
PLAIN = Usage(FILES)
NOTHING = Usage(TEXT, most=0)
SUMMARY = "stat shortstat numstat name-only name-status no-color"
REVISION = r"[^:]*"  # `HEAD:.env` would show a file by another road

USAGES: Mapping[str, Usage] = {
    "ls": Usage(NAMES, "1AaCdFGghiklnopRrSstUuvXx", long="all color human-readable time-style="),
    "tree": Usage(NAMES, "adfhsiF", "LI", "dirsfirst noreport"),
    "du": Usage(NAMES, "achkms", "d", "max-depth= apparent-size"),
    "df": Usage(NAMES, "hkT"),
    "stat": Usage(NAMES, valued="c", long="format="),
    "realpath": Usage(NAMES),
    "file": Usage(FILES, "bi", long="mime mime-type mime-encoding"),
    "cat": Usage(FILES, "AbEensTtv"),
    "head": HEAD,
    "tail": HEAD,
    "wc": Usage(FILES, "cLlmw", long="lines words bytes chars"),
    "sort": Usage(FILES, "bdfghMnrsuV", "kt", "reverse unique numeric-sort"),
    "uniq": Usage(FILES, "cdiu", long="count", most=1),
    "cut": Usage(FILES, "s", "bcdf", "delimiter= fields= complement"),
    "paste": Usage(FILES, "s", "d"),
    "column": Usage(FILES, "t", "s"),
    "comm": Usage(FILES, "123"),
    "cmp": Usage(FILES, "ls"),
    "diff": Usage(FILES, "BbciquwyN", "U", "brief"),
    "od": Usage(FILES, "abcdx", "ANt"),
    "xxd": Usage(FILES, most=1),  # it would take a late option for a file to write
    "hexdump": Usage(FILES, "Cc", "ns"),
    "zcat": Usage(FILES, each=r".*\.(csv|tsv|jsonl?|txt|log)\.gz"),  # an archive may hold secrets
    "test": Usage(NAMES, "defs", most=1),
    "nl": PLAIN, "tac": PLAIN, "rev": PLAIN, "cksum": PLAIN,
    "md5sum": PLAIN, "sha1sum": PLAIN, "sha256sum": PLAIN,
    "grep": GREP, "egrep": GREP, "fgrep": GREP,
    "rg": Usage(TREES, "FHSciIlnNoqsvwx", "ABCegmt", "glob= type= ignore-case count no-heading"),
    "sed": Usage(FILES, "nE"),
    "tr": Usage(TEXT, "cds"),
    "echo": Usage(TEXT, "neE"),
    "printf": Usage(TEXT, each=r"([^%]|%%|%[-\d.]*[sdf])*"),  # %n would set a variable
    "basename": Usage(TEXT), "dirname": Usage(TEXT),
    "which": Usage(TEXT, "a", each=r"[\w.+-]+"),
    "date": Usage(TEXT, "u", each=r"\+.*"),
    "uname": Usage(TEXT, "amnrsv", most=0),
    "free": Usage(TEXT, "ghm", most=0),
    "pwd": NOTHING, "true": NOTHING, "false": NOTHING, "whoami": NOTHING, "nproc": NOTHING,
    "python": Usage(TEXT, "V", long="version", most=0),
    "python3": Usage(TEXT, "V", long="version", most=0),
    "git status": Usage(NAMES, "bsualno", long="short branch porcelain"),
    "git log": Usage(
        NAMES, DIGITS, "n", f"{SUMMARY} oneline graph all decorate since= author= format= pretty",
        each=REVISION,
    ),
    "git diff": Usage(NAMES, "w", long=f"{SUMMARY} cached staged", each=r"HEAD|[^:~^@]*"),
    "git branch": Usage(TEXT, "arv", long="list all show-current", most=0),
    "git ls-files": Usage(NAMES, "mo", long="modified others exclude-standard"),
    "git rev-parse": Usage(TEXT, long="short abbrev-ref show-toplevel", each="HEAD"),
    # It runs the project's code, so it is not read-only. These are the forms that its grant covers.
    "pytest": Usage(
        FILES, "qvxsl", "kmprW",
        "tb= maxfail= durations= color= capture= lf ff no-header collect-only co quiet verbose "
        "exitfirst showlocals disable-warnings",
    ),
}  # fmt: skip

FIND_TESTS = r"-(i?name|i?path|i?regex|type|maxdepth|mindepth|size|mtime|mmin|printf)"
FIND_FLAGS = r"-(print0?|ls|empty|prune|not|a|o|and|or)|[!()]"
SED_TEXT = r"[^/\\\[\n]*"  # a bracket or a backslash could hide the slash that ends it
SED_LINE = rf"(\d+|\$|/{SED_TEXT}/)"
SED_STEP = rf"({SED_LINE}(,{SED_LINE})?)?([pqd]|s/{SED_TEXT}/{SED_TEXT}/[gp]*)"
SED_PRINTS = rf"{SED_STEP}(; ?{SED_STEP})*"


def read(name: str, arguments: Sequence[str]) -> Reading | None:
    """None unless the command is known, and every one of its arguments too."""
    if name == "find":
        return _find(arguments)
    if name not in USAGES or not (reading := _options(USAGES[name], arguments)):
        return None
    usage, operands = USAGES[name], [arguments[index] for index in reading.operands]
    if usage.most is not None and len(operands) > usage.most:
        return None
    if not all(re.fullmatch(usage.each, operand, re.DOTALL) for operand in operands):
        return None
    if name.startswith("python") and not reading.options.keys() & {"V", "version"}:
        return None  # it would run what is piped into it
    if name == "pytest" and not all(p.startswith("no:") for p in reading.options.get("p", ())):
        return None  # it would load any module as a plugin
    if name == "sed" and not (operands and re.fullmatch(SED_PRINTS, operands[0])):
        return None
    if name == "sed" or ((usage is GREP or name == "rg") and "e" not in reading.options):
        del reading.operands[:1]  # the script or pattern
    if usage is GREP and reading.options.keys() & {"r", "recursive"}:
        reading.kind = TREES
    return reading


def _options(usage: Usage, arguments: Sequence[str]) -> Reading | None:
    # getopt would take `--file` for short for `--files-with-matches`; grep does not.
    reading, long = Reading(usage.operands), usage.long.split()
    remaining = iter(enumerate(arguments))
    for index, argument in remaining:
        if argument == "--":
            reading.operands += [position for position, _ in remaining]
            break
        if argument == "-" or not argument.startswith("-"):
            reading.operands.append(index)
            continue
        if argument.startswith("--"):
            name, equals, value = argument[2:].partition("=")
            takes_value, given = f"{name}=" in long, bool(equals)
            if not takes_value and name not in long:
                return None
        else:
            rest = argument[1:].lstrip(usage.flags)
            reading.options |= {flag: [] for flag in argument[1 : len(argument) - len(rest)]}
            name, value, takes_value, given = rest[:1], rest[1:], bool(rest), len(rest) > 1
            if name not in usage.valued:
                return None
        if takes_value and not given:
            index, value = next(remaining, (index, ""))
            reading.late_values += [index] if reading.operands else []
        reading.options.setdefault(name, []).append(value)
    return reading


def _find(arguments: Sequence[str]) -> Reading | None:
    start = next((i for i, word in enumerate(arguments) if word[:1] in "-!("), len(arguments))
    expression = iter(arguments[start:])
    for word in expression:
        if re.fullmatch(FIND_TESTS, word):
            next(expression, None)
        elif not re.fullmatch(FIND_FLAGS, word):
            return None
    return Reading(NAMES, list(range(start)))
