"""Replacing one exact piece of text, explaining a miss, and showing a change as a diff."""

import difflib
import re
from collections import Counter

from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.text import head_and_tail
from jupyter_agent.files.text import LINE_END, TextFile, lines_of, numbered, readable

MOST_COMPARED = 4000  # lines; difflib is quadratic at worst


def replaced(source: TextFile, file: str, old_text: str, new_text: str) -> str:
    """Line ends of any kind match each other."""
    if not old_text:
        raise ToolError("`old_text` is empty. To write a whole file, use create_file.")
    if old_text == new_text:
        raise ToolError("`old_text` and `new_text` are the same.")
    text = source.text
    any_end = r"(?:\r\n|\r(?!\n)|(?<!\r)\n)"
    pattern = re.compile(any_end.join(map(re.escape, re.split(LINE_END, old_text))))
    if not (match := pattern.search(text)):
        closest = _closest(text, old_text)
        raise ToolError(f"`old_text` is not in {file}. {closest or 'Read the file again.'}")
    if other := pattern.search(text, match.start() + 1):
        first, second = (len(re.findall(LINE_END, text[: m.start()])) + 1 for m in (match, other))
        raise ToolError(
            f"`old_text` is in {file} more than once, first on lines {first} and {second}. "
            "Include more of the text around it."
        )
    return text[: match.start()] + source.with_own_ends(new_text) + text[match.end() :]


def _closest(text: str, old: str) -> str:
    """Each of the first lines of `old` votes for where the whole of it would start."""
    lines, wanted = lines_of(text), lines_of(old)
    places: dict[str, list[int]] = {}
    for index, line in enumerate(lines):
        places.setdefault(line.strip()[:200], []).append(index)
    votes: Counter[int] = Counter()
    for offset, line in enumerate(wanted[:6]):
        if key := line.strip()[:200]:
            for near in _like(key, places):
                votes.update(max(index - offset, 0) for index in places[near][:50])
    if not votes:
        return ""
    start = votes.most_common(1)[0][0]
    first = max(start - 1, 0)
    shown = numbered(lines[first : start + min(len(wanted), 30) + 1], first + 1)
    return "The closest lines:\n" + head_and_tail("\n".join(shown), 3000)


def _like(key: str, places: dict[str, list[int]]) -> list[str]:
    if key in places:
        return [key]
    # Shared words pick a few candidates cheaply, and only those are compared letter by letter.
    words = set(re.findall(r"\w+", key))
    ranked = sorted(places, key=lambda line: -len(words.intersection(re.findall(r"\w+", line))))
    return difflib.get_close_matches(key, ranked[:200], n=1, cutoff=0.4)


def diff(before: str, after: str, name: str) -> str:
    """A whole unified diff. A very large change is shown as one block, out and in."""
    old, new = lines_of(before), lines_of(after)
    start = max(_common_start(old, new) - 3, 0)
    old, new = old[start:], new[start:]
    tail = max(_common_start(old[::-1], new[::-1]) - 3, 0)
    old, new = old[: len(old) - tail], new[: len(new) - tail]
    matcher = difflib.SequenceMatcher(None, old, new) if len(old + new) <= MOST_COMPARED else None
    whole = [[("replace", 0, len(old), 0, len(new))]]
    lines = [f"--- {name}", f"+++ {name}"]
    for hunk in matcher.get_grouped_opcodes() if matcher else whole:
        (_, i, _, j, _), (_, _, i_end, _, j_end) = hunk[0], hunk[-1]
        lines.append(f"@@ -{start + i + 1},{i_end - i} +{start + j + 1},{j_end - j} @@")
        for tag, i, i_end, j, j_end in hunk:
            lines += [(" " if tag == "equal" else "-") + line for line in old[i:i_end]]
            lines += [] if tag == "equal" else [f"+{line}" for line in new[j:j_end]]
    return readable("\n".join(line.rstrip("\r\n") for line in lines))


def _common_start(old: list[str], new: list[str]) -> int:
    differing = (i for i, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differing, min(len(old), len(new)))
