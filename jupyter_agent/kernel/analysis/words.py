"""The words of a prompt or a script, among which variables and labels are looked for."""

import re

WORD = re.compile(r"\w+")
