"""Commands that are refused whatever their paths, and commands that run other commands."""

import re
from collections.abc import Iterator, Sequence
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
    if name == "rm" and any(re.match(r"-[a-zA-Z]*[rR]|--r", word) for word in arguments):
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


def written(words: Sequence[str]) -> list[str]:
    """The paths that a well-known command would change."""
    name, operands = program(words[0]), [word for word in words[1:] if not word.startswith("-")]
    in_place = name in ("sed", "perl") and any(re.match(r"-\w*i|--in-place", w) for w in words[1:])
    if in_place or name in ("rm", "mv", "tee", "touch", "truncate", "mkdir", "rmdir", "unlink"):
        return operands
    if name == "find" and "-delete" in words:
        return operands[:1]
    if name == "dd":
        return [word[3:] for word in operands if word.startswith("of=")]
    return operands[-1:] if name in ("cp", "ln", "install") else []
