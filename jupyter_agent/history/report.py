"""What a check found, in lines that the user and the model both read. Backticks mark code."""

from itertools import groupby
from typing import TYPE_CHECKING

from jupyter_agent.core.text import counted
from jupyter_agent.history.causes import NOT_RUN
from jupyter_agent.history.check import Check, Difference, listed, may_differ
from jupyter_agent.history.page import Source

if TYPE_CHECKING:
    from jupyter_agent.history.fresh_kernel import Verified

MOST_LISTED = 20
IN_ORDER_SO_FAR = "Up to this cell, the kernel has run what Run All would run."
BASIS = {
    Source.OPEN: "",
    Source.SAVED: "This check reads the saved file. To include your latest edits, save first.",
    Source.LOG: "The notebook's file is not known, so this check takes the cells in the order in "
    "which they first ran, and cannot see edited or moved cells. "
    "Set `notebook` to the file's path.",
}


def of_check(check: Check, source: Source) -> list[str]:
    lines = ["Restart and Run All would rebuild this kernel."]
    if check.unverified:
        lines = ["Restart and Run All would run the same code, but its results may differ."]
    if waiting := _only_waiting_below(check):
        verb = "have" if waiting[1:] else "has"
        lines = [f"{IN_ORDER_SO_FAR} Below it, {_cells(waiting)} {verb} not been run yet."]
    elif check.differences:
        lines = ["Restart and Run All may not rebuild this kernel."]
        found = _causes(check)
        lines += [f"- {cause}" for cause in found[:MOST_LISTED]]
        if len(found) > MOST_LISTED:
            lines.append(f"- There are {counted(len(found) - MOST_LISTED, 'more cause')}.")
        if following := [each for each in check.differences if each.cell in check.following]:
            cells = _cells([check.causes.numbers[each.cell or ""] for each in following])
            names = dict.fromkeys(name for each in following for name in each.names)
            lines.append(
                f"- Also out of date as a result: {cells}."
                + f" That may affect {listed(names)}." * bool(names)
            )
    if outputs := check.marked_cells - {each.cell for each in check.differences}:
        cells = _cells(sorted(check.causes.numbers[cell] for cell in outputs))
        lines.append(f"Output that is out of date: {cells}.")
    if unverified := check.unverified:
        sources = dict.fromkeys(what for _, what in unverified)
        each = (
            f"{_cells([n for n, its in unverified if its == what])} ({what})" for what in sources
        )
        lines.append(
            "Not verified, since what they depend on may differ in a new run: "
            + "; ".join(each)
            + "."
        )
    return [*lines, BASIS[source]] if BASIS[source] else lines


def of_run(verified: "Verified", source: Source) -> list[str]:
    lines = [f"Run All in a new kernel gave the same {counted(verified.equal, 'variable')}."]
    if found := verified.differences:
        lines = ["Run All in a new kernel did not rebuild this kernel."]
        lines += [f"- {difference.reason}" for difference in found[:MOST_LISTED]]
        lines += [f"- {counted(len(found) - MOST_LISTED, 'more variable')} differ."] * (
            len(found) > MOST_LISTED
        )
    if verified.sampled:
        lines.append(f"Compared by a sample, to save time: {listed(verified.sampled)}.")
    if verified.not_compared:
        lines.append(
            f"Not compared, since they cannot be read reliably: {listed(verified.not_compared)}."
        )
    return [*lines, BASIS[source]] if BASIS[source] else lines


def _only_waiting_below(check: Check) -> list[int]:
    """The cells below a `/check` in the middle of a Run All, unless there is another cause."""
    here = next((v.planned.number for v in check.rehearsal.visits if v.is_running), None)
    numbers = [check.causes.numbers.get(each.cell or "", 0) for each in check.differences]
    waits = all(each.reason.endswith(NOT_RUN) for each in check.differences)
    return numbers if here and waits and all(number > here for number in numbers) else []


def _causes(check: Check) -> list[str]:
    """Neighbours that only wait to be run share a line, as they do below a cell that failed."""
    found = []
    for waits, group in groupby(check.root_differences, lambda each: each.reason.endswith(NOT_RUN)):
        differences = list(group)
        if waits and len(differences) > 1:
            cells = _cells([check.causes.numbers[each.cell or ""] for each in differences])
            found.append(f"{cells.capitalize()} have not been run. Run them, in that order.")
        else:
            found += map(_with_names, differences)
    return found


def _with_names(difference: Difference) -> str:
    """Its reason, and then the variables that the reason has not named or counted."""
    reason = difference.reason
    unnamed = [name for name in difference.names if f"`{name}`" not in reason]
    if not unnamed or reason.startswith(may_differ(difference.names)):
        return reason
    return f"{reason} It may affect {listed(unnamed)}."


def _cells(numbers: list[int]) -> str:
    return f"cell{'s' * (len(numbers) > 1)} {listed(map(str, numbers), 12).replace('`', '')}"
