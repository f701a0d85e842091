"""Reading and setting attributes and items."""

import ast
import sys

from jupyter_agent.kernel.analysis.lookonly.allowlist import Entry
from jupyter_agent.kernel.analysis.lookonly.analysis import Analysis, NeedsPandas
from jupyter_agent.kernel.analysis.lookonly.objects import member_value
from jupyter_agent.kernel.analysis.lookonly.results import Use, result_of
from jupyter_agent.kernel.analysis.lookonly.values import (
    ATOMS,
    CONTAINERS,
    DATA,
    MAPPINGS,
    NONE,
    NOTHING,
    PANDAS,
    TEXT,
    UNKNOWN,
    Library,
    Value,
    join,
    of,
)

LABELLED = PANDAS | {"any"}
LABELS = frozenset({"columns", "index", "name"})


def attribute(analysis: Analysis, owner: Value, node: ast.Attribute, called: bool) -> Value:
    name, allowed, owner = node.attr, analysis.allowed, as_operand(analysis, owner)
    if not owner.kinds:
        return NOTHING
    refused = UNKNOWN._replace(roots=owner.roots)
    if owner.only("function") and (statics := _of_class(analysis, owner, name)):
        return Value(frozenset({"function"}), callees=frozenset({Library(name, statics)}))
    if name == "__version__" and owner.only("module"):
        return TEXT
    if name == "_merge" and owner.only("frame") and not called:  # merge's indicator column
        return analysis.piece(owner)
    if name.startswith("_") and not (owner.only("class") and name == "__name__"):
        analysis.ask(f"uses {name}")
        return refused
    found = [
        member_value(allowed, module, name)
        or analysis.ask(f"uses {module}.{name}, which may do more than read")
        for module in owner.modules
    ]
    # Data is judged together, because a method that one kind lacks only raises an error there.
    groups = [frozenset({kind}) for kind in owner.kinds - DATA - {"module"}]
    for kinds in filter(None, [*groups, owner.kinds & DATA]):
        member = _member(analysis, owner._replace(kinds=kinds), node, called)
        if member is None:
            analysis.ask(f"{'calls' if called else 'uses'} {name}, which may do more than read")
            return refused
        found.append(member)
    return join(found)


def as_operand(analysis: Analysis, value: Value) -> Value:
    """`row.total` may be a column or a Counter's method, but a method would only raise here."""
    owners = [
        callee.receiver
        for callee in value.callees
        if isinstance(callee, Library) and callee.receiver and callee.receiver.kinds & LABELLED
    ]
    if not owners or len(owners) < len(value.callees) or not value.only("function"):
        return value
    return analysis.borrowed(owners)


def _of_class(analysis: Analysis, owner: Value, name: str) -> tuple[Entry, ...]:
    """A method such as `Path.cwd`, which is listed under `<pathlib.Path>`."""
    match list(owner.callees):
        case [Library(cls, (entry,), None)]:
            kinds = frozenset(f"{module}.{cls}" for module in entry.table.owners)
            return analysis.allowed.members(kinds, name, called=True)
    return ()


def _member(analysis: Analysis, owner: Value, node: ast.Attribute, called: bool) -> Value | None:
    name, kinds = node.attr, owner.kinds
    may_be_label = not called and bool(kinds & LABELLED) and not _frames_have(name)
    if may_be_label and owner.only("frame") and _is_a_label(analysis, name, owner):
        return analysis.piece(owner)
    methods = analysis.allowed.members(kinds, name, called=True)
    attributes = analysis.allowed.members(kinds, name, called=False)
    if may_be_label and not (methods or attributes):  # `grouped.kind`, which a dtype has too
        attributes = analysis.allowed.members(frozenset({"any"}), name, called=False)
    if attributes and not (called and methods):
        found = [result_of(analysis, entry, Use(node, owner)) for entry in attributes]
        is_accessor = any(entry.ownership == "alias" for entry in attributes)
        return join(
            [*found, analysis.borrowed([owner])] if may_be_label and not is_accessor else found
        )
    if methods:
        return Value(frozenset({"function"}), callees=frozenset({Library(name, methods, owner)}))
    if may_be_label and not kinds & CONTAINERS and _is_a_label(analysis, name, owner):
        return analysis.borrowed([owner])
    return None


def _frames_have(name: str) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and any(name in vars(base) for base in pandas.DataFrame.__mro__)


def _is_a_label(analysis: Analysis, name: str, owner: Value) -> bool:
    """Whether `df.name` can only be a column. Before pandas is imported, there is no telling."""
    if "pandas" not in sys.modules and "pandas" in analysis.imports:
        raise NeedsPandas
    if "pandas" not in sys.modules or name.startswith("_"):
        return False
    if owner.only("frame"):
        return not _frames_have(name)
    return (
        not analysis.objects.class_has(name, owner.kinds <= PANDAS)
        and name not in analysis.allowed.words["internals"]
    )


def subscript(analysis: Analysis, owner: Value, key: Value, node: ast.Subscript) -> Value:
    owner = as_operand(analysis, owner)
    if owner.kinds == {"slicer"}:  # pd.IndexSlice
        return key
    if owner.kinds == {"stacker"} and not key.kinds & {"text", "any"}:  # np.r_["x"] reads x
        analysis.require_data(key, "stacks")
        return of("array", holds=analysis.held_by(key))
    if "stacker" in owner.kinds:
        return analysis.ask("stacks something that cannot be checked")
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
    if owner.kinds <= PANDAS:
        return key.mask or key.only("list") or key.kinds <= PANDAS
    # A list of an array's fields selects a view.
    return key.mask or (key.only("list") and analysis.contents(key).only("scalar"))


def set_item(analysis: Analysis, owner: Value, key: Value, item: Value) -> None:
    if owner.kinds == {"style"}:
        analysis.restyle(key, item)
        return
    if not owner.kinds <= DATA:
        analysis.ask("sets an item of something that is not plain data")
    analysis.change(owner)
    analysis.store(owner, item, key if owner.kinds & (MAPPINGS | {"any"}) else NOTHING)


def set_attribute(analysis: Analysis, owner: Value, name: str, item: Value) -> None:
    is_column = owner.only("frame") and _is_a_label(analysis, name, owner)
    is_data = owner.kinds <= DATA and not owner.kinds <= ATOMS  # a class passes for a scalar
    if not is_data or not (name in LABELS or is_column):
        analysis.ask(f"sets the attribute {name}")
    analysis.change(owner)
    if is_column and not owner.roots and (item.roots or item.holds or not item.kinds <= LABELLED):
        analysis.ask(f"sets the attribute {name}")  # a new name would be kept as it is, uncopied
    analysis.require_data(item, "stores")
    analysis.note_stored(analysis.held_by(item._replace(roots=NONE)))  # labels are copied
