"""Commands that are refused whatever their paths, and commands that run other commands."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import PurePosixPath

PRIVILEGED = r"sudo|sudoedit|su|doas|pkexec|runas|gsudo|chroot|nsenter"
DESTRUCTIVE = r"mkfs(\..*)?|fdisk|parted|wipefs|shred|diskpart|shutdown|reboot|halt|poweroff"
NETWORK = (
    r"curl|wget2?|aria2c|https?|xh|ssh(-.*)?|scp|sftp|rsync|rclone|t?ftp|lftp|nc|ncat|netcat|socat"
    r"|telnet|ping6?|traceroute|dig|nslookup|host|whois|nmap|lynx|w3m|mail|sendmail"
    r"|aws|gcloud|gsutil|az|gh|kubectl|kaggle|hf|huggingface-cli|twine|npx|uvx|pipx|bitsadmin"
)
PACKAGE_MANAGERS = (
    r"pip[\d.]*|uv|conda|mamba|micromamba|poetry|pdm|pixi|npm|yarn|pnpm|apt|apt-get|dnf|yum|apk"
    r"|brew|cargo|gem|go|winget|choco"
)
FETCHING = frozenset({
    "install", "i", "ci", "add", "download", "sync", "update", "upgrade", "create", "get", "lock",
    "publish", "search", "index", "wheel",
})  # fmt: skip
REMOTE_GIT = frozenset({"clone", "fetch", "pull", "push", "ls-remote", "submodule", "send-email"})
WRAPPERS = (
    r"env|xargs|nice|ionice|nohup|time|timeout|command|builtin|exec|stdbuf|setsid|watch|busybox"
    r"|parallel|flock|taskset|caffeinate|strace|coproc|start-process|cmd"
)
SHELLS = r"(ba|da|z|k|fi|c|tc)?sh|pwsh|powershell"
PYTHON = r"python[\d.]*|py"
COMPRESSORS = r"g(un)?zip|b(un)?zip2|(un)?xz"
DESTINATIONS = {"cp": "-t", "unzip": "-d", "tar": "-C", "sort": "-o"}  # options that name one
OPTIONS_WITH_VALUES = frozenset({"-C", "-c", "--git-dir", "--work-tree", "--python", "--directory"})


def program(word: str) -> str:
    return PurePosixPath(word.lower()).name.removesuffix(".exe")


def refusal(words: Sequence[str]) -> str:
    name, arguments = program(words[0]), words[1:]
    verbs = _verbs(arguments)
    if re.fullmatch(PRIVILEGED, name):
        return f"{name} is never run: commands have the user's own rights."
    if re.fullmatch(DESTRUCTIVE, name):
        return f"{name} is never run."
    recursive = name == "rm" and any(re.match(r"-[a-zA-Z]*[rR]|--r", word) for word in arguments)
    forced = any(re.match(r"-[a-zA-Z]*f|--force", word) for word in arguments)
    if recursive or (name == "git" and verbs[:1] == ["clean"] and forced):
        return "Recursive deletion is never run. Use delete_file, or ask the user."
    if re.fullmatch(NETWORK, name) or (name == "git" and REMOTE_GIT.intersection(verbs[:1])):
        return f"{name} reaches the network here. Use web_fetch or download_file, or ask the user."
    if re.fullmatch(PACKAGE_MANAGERS, name) and "run" not in verbs[:1] and FETCHING & {*verbs[:2]}:
        return f"{name} reaches the network here. Use install_package, or ask the user."
    return ""


def _verbs(arguments: Sequence[str]) -> list[str]:
    pairs = zip(["", *arguments], arguments, strict=False)
    return [word for before, word in pairs if word[:1] != "-" and before not in OPTIONS_WITH_VALUES]


def inner_starts(words: Sequence[str]) -> Iterator[int]:
    """Where a command that this one runs may begin. A wrapper's own options are not parsed."""
    name = program(words[0])
    runs = re.fullmatch(PACKAGE_MANAGERS, name) and _verbs(words[1:])[:1] == ["run"]
    if (runs or re.fullmatch(WRAPPERS, name)) and list(words[:2]) != ["command", "-v"]:
        for index, word in enumerate(words[1:], 1):
            if not re.match(r"-|/\w$|\w+=|[\d.]+[smhd]?$|\{\}$|run$", word):
                yield index
                if not words[index - 1].startswith("-"):  # else it may be that option's value
                    return
    elif name == "find":
        yield from (i + 1 for i, word in enumerate(words[:-1]) if re.match("-(exec|ok)", word))
    elif re.fullmatch(PYTHON, name) and "-m" in words[:-1]:
        yield words.index("-m") + 1


def inner_scripts(words: Sequence[str]) -> list[str]:
    """The arguments that this command runs as command lines."""
    name = program(words[0])
    if name in ("eval", "watch", "trap"):
        return [" ".join(words[1:])]
    if name == "env" or re.fullmatch(SHELLS, name):
        flag = "-S" if name == "env" else r"-[a-z]*c[a-z]*|-Command"
        first = next((i for i, word in enumerate(words) if re.fullmatch(flag, word)), len(words))
        return [word for word in words[first + 1 :] if not word.startswith("-")][:1]
    return []


def without_script(words: Sequence[str]) -> list[str]:
    """Without the script and separator of sed, awk or perl: `/tmp/d` and `-F/` are no paths."""
    name = program(words[0])
    if name not in ("sed", "awk", "gawk", "perl"):
        return list(words)
    kept, remaining = [words[0]], iter(words[1:])
    awaited = name != "perl" and not any(re.match(r"-[a-zA-Z]*[ef]|--(e|file)", w) for w in words)
    for word in remaining:
        if re.fullmatch(r"-[a-zA-Z]*e|-F|-v|--expression", word):
            next(remaining, None)
        elif awaited and word[:1] not in ("", "-"):
            awaited = False
        elif word and not word.startswith("-F"):
            kept.append(word)
    return kept


def searches_folders(words: Sequence[str]) -> bool:
    name = program(words[0])
    recursive = any(re.match(r"-[a-zA-Z]*[rR]|--(dereference-)?rec", word) for word in words[1:])
    return (name.endswith("grep") and recursive) or (name == "rg" and "--files" not in words)


def written(words: Sequence[str]) -> list[str]:
    """The paths that a well-known command would change."""
    if program(words[0]) == "git" and words[1:2] in (["mv"], ["rm"]) and "--cached" not in words:
        words = words[1:]
    name = program(words[0])
    operands = [word for word in without_script(words)[1:] if not word.startswith("-")]

    def has(option: str) -> bool:
        return any(re.match(option, word) for word in words[1:])

    if (
        name in ("rm", "mv", "tee", "touch", "truncate", "mkdir", "rmdir", "unlink", "chmod")
        or (name in ("sed", "perl") and has(r"-\w*i|--in-place"))
        or (re.fullmatch(COMPRESSORS, name) and not has(r"-\w*[clt]|--stdout"))
    ):
        return operands
    if name == "find" and "-delete" in words:
        return operands[:1]
    if name == "dd":
        return [word[3:] for word in operands if word.startswith("of=")]
    option = DESTINATIONS.get(name) if name != "tar" or has(r"-?[a-z]*x[a-z]*$|--extract") else None
    if named := [word for before, word in pairwise(words) if before == option]:
        return named
    return operands[-1:] if name in ("cp", "ln", "install") else []
