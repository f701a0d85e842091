"""Text that does something when it is opened: it runs, or fetches and so can carry data away."""

import re

FETCHES = r"(?i)!\[|\b(?:src|srcset|poster|background|style)\s*="
FORMULA = r"""(?:^|[,;\t])[ "]*(?:=|[@+-][^,;\t]*[(|])"""

PAGE = (r"\S", "Opened in a browser, this file could run code and contact websites.")
MARKDOWN = (FETCHES, "Opening this may load images from the web, which can send data out.")
TABLE = (FORMULA, "A spreadsheet program would run one of its cells as a formula.")
BY_SUFFIX = {
    ".html": PAGE, ".htm": PAGE, ".svg": PAGE, ".md": MARKDOWN, ".markdown": MARKDOWN,
    ".csv": TABLE, ".tsv": TABLE,
}  # fmt: skip


def caution(suffix: str, before: str, after: str) -> str:
    """Why this change to a text of this kind needs a card; empty if it adds nothing active."""
    if not (kind := BY_SUFFIX.get(suffix.lower())):
        return ""
    pattern, reason = kind
    added = set(after.splitlines()) - set(before.splitlines())
    return reason if any(map(re.compile(pattern).search, added)) else ""
