"""One way for every benchmark to print a figure and hold it to its target."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str = ""
    at_most: float | None = None
    at_least: float | None = None

    @property
    def missed(self) -> bool:
        too_high = self.at_most is not None and self.value > self.at_most
        return too_high or (self.at_least is not None and self.value < self.at_least)

    def __str__(self) -> str:
        bounds = {"at most": self.at_most, "at least": self.at_least}
        targets = [f"{word} {n:g}{self.unit}" for word, n in bounds.items() if n is not None]
        line = f"{self.name}: {self.value:.3g}{self.unit} ({' and '.join(targets) or 'no target'})"
        return f"{line} MISSED" if self.missed else line


def report(figures: Iterable[Figure]) -> int:
    """Prints each as it comes, and returns the exit status."""
    missed = False
    for figure in figures:
        print(figure, flush=True)
        missed |= figure.missed
    return int(missed)
