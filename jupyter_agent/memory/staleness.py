"""Whether a replay bears out its recorded answer."""

import ast
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from jupyter_agent.core.effects import Effect
from jupyter_agent.core.text import as_cell
from jupyter_agent.core.turn import Result, Step
from jupyter_agent.memory.digest import digest

NO_FILE = "no file"
UNKNOWN = ("?", NO_FILE)  # a file that was not there may be one that the step wrote
UNSEEN_INPUTS = frozenset({Effect.NETWORK, Effect.PROCESS})


@dataclass
class Comparison:
    """Fed each recorded step with what it came to this time, in order."""

    changed: dict[str, tuple[str, str]] = field(default_factory=dict)  # then and now, by name
    differing: list[tuple[Step, Result]] = field(default_factory=list)
    doubtful: list[str] = field(default_factory=list)  # inputs that cannot be shown to be the same
    unexplained: bool = False  # an output differs, and an input may have
    _own: set[str] = field(default_factory=set)

    @property
    def stale(self) -> bool:
        return bool(self.changed) or self.unexplained

    def add_inspection(self, step: Step, reads: Mapping[str, str], files_count: bool) -> None:
        """A step that only looked, and is not run again."""
        for name in step.reads.keys() & reads.keys() - self._own:
            then, now = step.reads[name], reads[name]
            known = not then.startswith("?") and not now.startswith("?")
            if known and then != now and (files_count or not name.startswith("file:")):
                self.changed[name] = then, now

    def add(self, step: Step, result: Result) -> None:
        # Only a turn's inputs count: what it made itself differs whenever a step is random.
        for name, then in step.reads.items():
            if name in self._own:
                continue
            now = result.reads.get(name, "?")
            unknown = then.startswith(UNKNOWN) or now.startswith("?")
            if then == now == NO_FILE:
                continue
            if then != now and not unknown:
                self.changed[name] = then, now
            elif unknown or now.endswith("(sampled)"):
                self.doubtful.append(name)
        if step.digest:
            self.doubtful += sorted(result.reads.keys() - step.reads.keys() - self._own)
        if step.effects & UNSEEN_INPUTS and "outside data" not in self.doubtful:
            self.doubtful.append("outside data")
        self._own |= step.reads.keys() | result.reads.keys() | assigned(step)
        if step.digest and step.digest != digest(result.output):
            self.differing.append((step, result))
            self.unexplained |= bool(self.doubtful)


def inputs(steps: Iterable[Step]) -> dict[str, str]:
    """The fingerprints of what these steps read, but for what they had made themselves."""
    found: dict[str, str] = {}
    made: set[str] = set()
    for step in steps:
        found = {name: then for name, then in step.reads.items() if name not in made} | found
        made |= assigned(step)
    return found


def assigned(step: Step) -> set[str]:
    """The names that a script binds at its top level."""
    from IPython.core.inputtransformer2 import TransformerManager

    try:
        source = TransformerManager().transform_cell(as_cell(str(step.arguments.get("source", ""))))
        nodes: list[ast.AST] = [ast.parse(source)]
    except (SyntaxError, ValueError, RecursionError):
        return set()
    names = set()
    while nodes:
        node = nodes.pop()
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            names.add(node.name)
        elif isinstance(node, ast.alias):
            names.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        elif not isinstance(node, ast.comprehension | ast.Lambda):
            nodes += ast.iter_child_nodes(node)
    return names
