"""Reading and setting attributes and items."""

import ast
import sys

from jupyter_agent.kernel.lookonly.analysis import Analysis
from jupyter_agent.kernel.lookonly.objects import member_value
from jupyter_agent.kernel.lookonly.results import Use, result_of
from jupyter_agent.kernel.lookonly.values import (
    CONTAINERS,
    DATA,
    MAPPINGS,
    NOTHING,
    PANDAS,
    UNKNOWN,
    Library,
    Value,
    join,
)

LABELS = frozenset({"columns", "index", "name", "names"})


def attribute(analysis: Analysis, owner: Value, node: ast.Attribute, called: bool) -> Value:
    name, allowed = node.attr, analysis.allowed
    if not owner.kinds:
        return NOTHING
    refused = UNKNOWN._replace(roots=owner.roots)
    if name.startswith("_"):
        analysis.ask(f"uses {name}")
        return refused
    found = [
        member_value(allowed, module, name)
        or analysis.ask(f"uses {module}.{name}, which is not known to only look")
        for module in owner.modules
    ]
    # Data is judged together, because a method that one kind lacks only raises an error there.
    groups = [frozenset({kind}) for kind in owner.kinds - DATA - {"module"}]
    for kinds in [*groups, owner.kinds & DATA]:
        if not kinds:
            continue
        part = owner._replace(kinds=kinds)
        methods = allowed.members(kinds, name, called=True)
        attributes = allowed.members(kinds, name, called=False)
        if attributes and not (called and methods):
            found += [result_of(analysis, entry, Use(node, part)) for entry in attributes]
        elif methods:
            method = Library(name, methods, part)
            found.append(Value(frozenset({"function"}), callees=frozenset({method})))
        elif kinds <= DATA and not called and _is_a_label(analysis, name):
            found.append(analysis.piece(part) if part.only("frame") else analysis.borrowed([part]))
        elif not (kinds <= DATA and found and called and not analysis.objects.class_has(name)):
            analysis.ask(f"{'calls' if called else 'uses'} {name}, which is not known to only look")
            return refused
    return join(found)


def _is_a_label(analysis: Analysis, name: str) -> bool:
    """Whether `df.name` can only be a column. Before pandas is imported, there is no telling."""
    return (
        "pandas" in sys.modules
        and not analysis.objects.class_has(name)
        and name not in analysis.allowed.words["internals"]
    )


def subscript(analysis: Analysis, owner: Value, key: Value, node: ast.Subscript) -> Value:
    if "defaultdict" in owner.kinds:
        analysis.change(owner)
    found = [analysis.piece(owner, _selects_a_copy(analysis, owner, key))]
    if owner.sites:
        match node.slice:
            case ast.Constant(value=int(place)):
                found.append(analysis.contents(owner, place))
            case ast.Slice():
                part = analysis.container("list", node, analysis.contents(owner))
                found.append(part._replace(kinds=owner.kinds & CONTAINERS))
                if owner.kinds & MAPPINGS:
                    found.append(analysis.contents(owner))
            case _:
                found.append(analysis.contents(owner))
    if "defaultdict" in owner.kinds:
        analysis.store(owner, NOTHING, key)
    return join(found)


def _selects_a_copy(analysis: Analysis, owner: Value, key: Value) -> bool:
    if not owner.kinds <= PANDAS | {"array"}:
        return False
    if key.only("tuple") and not owner.only("frame") and all(site.length for site in key.sites):
        key = analysis.contents(key, 0)
    return key.mask or key.only("list") or (key.kinds <= PANDAS and owner.kinds <= PANDAS)


def set_item(analysis: Analysis, owner: Value, key: Value, item: Value) -> None:
    if not owner.kinds <= DATA:
        analysis.ask("sets an item of something that is not plain data")
    analysis.change(owner)
    if owner.kinds - CONTAINERS and "function" in item.kinds:
        analysis.ask("stores a function in a table")
    analysis.store(owner, item, key if owner.kinds & (MAPPINGS | {"any"}) else NOTHING)


def set_attribute(analysis: Analysis, owner: Value, name: str, item: Value) -> None:
    is_column = owner.only("frame") and name[0] != "_" and _is_a_label(analysis, name)
    if not owner.kinds <= DATA or not (name in LABELS or is_column):
        analysis.ask(f"sets the attribute {name}")
    analysis.change(owner)
    if is_column and not owner.roots:
        analysis.ask(f"sets the attribute {name}")  # a new name would be kept as it is, uncopied
    analysis.require_data(item, "stores")
