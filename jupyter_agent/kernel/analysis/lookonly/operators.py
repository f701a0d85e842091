"""What operators give."""

import ast
from collections.abc import Sequence

from jupyter_agent.kernel.analysis.lookonly.analysis import Analysis
from jupyter_agent.kernel.analysis.lookonly.values import (
    ATOMS,
    CONTAINERS,
    DATA,
    MOST_TEXTS,
    NOTHING,
    PANDAS,
    SCALAR,
    TEXT,
    Value,
    join,
    of,
)

LONGEST_TEXT = 10_000
SEQUENCES = CONTAINERS | {"any", "record"}


def concatenate(pieces: Sequence[Value]) -> Value:
    texts = {""}
    for piece in pieces:
        if piece.texts is None or len(texts) * len(piece.texts) > MOST_TEXTS:
            return TEXT
        texts = {start + end for start in texts for end in piece.texts}
        if any(len(text) > LONGEST_TEXT for text in texts):
            return TEXT
    return TEXT._replace(texts=frozenset(texts))


def _elementwise_kind(operands: Sequence[Value]) -> str:
    kinds = frozenset().union(*(operand.kinds for operand in operands))
    if kinds <= ATOMS:
        return "scalar"
    for wanted in ({"frame"}, PANDAS, {"polars"}):
        if any(operand.kinds and operand.kinds <= wanted for operand in operands):
            return "pandas" if wanted is PANDAS else min(wanted)
    return "array" if kinds <= ATOMS | {"array"} else "any"


def combine(
    analysis: Analysis, left: Value, right: Value, node: ast.BinOp | ast.AugAssign
) -> Value:
    if not left.kinds or not right.kinds:
        return NOTHING
    kinds = left.kinds | right.kinds
    if kinds == {"text"} and isinstance(node.op, ast.Add):
        return concatenate((left, right))
    if isinstance(node.op, ast.Div) and any(side.only("path") for side in (left, right)):
        # A column makes a column of paths, but none of a path's methods does harm there.
        analysis.require_data(join((left, right))._replace(kinds=kinds - {"path"}), "joins")
        return of("path")
    if "defaultdict" in right.kinds:
        analysis.change(right)  # "%(key)s" looks it up
    if kinds <= ATOMS or (left.only("text") and isinstance(node.op, ast.Mod)):
        return Value(kinds & ATOMS)
    results = []
    if kinds & CONTAINERS:
        both = join((left, right))
        joined = analysis.container("list", node, analysis.contents(both), analysis.keys(both))
        results.append(joined._replace(kinds=kinds & CONTAINERS))
        if kinds <= CONTAINERS or (kinds <= CONTAINERS | ATOMS and isinstance(node.op, ast.Mult)):
            return results[0]
    analysis.require_data(left, "computes with")
    analysis.require_data(right, "computes with")
    holds = analysis.held_by(left, right)
    kind = "any" if isinstance(node.op, ast.MatMult) else _elementwise_kind((left, right))
    mask = left.mask and right.mask and isinstance(node.op, ast.BitAnd | ast.BitOr)
    if kind != "any":
        results = []
    elif not isinstance(node.op, ast.Mult) and any(not v.kinds & SEQUENCES for v in (left, right)):
        return Value(
            DATA - SEQUENCES, holds=holds, mask=mask
        )  # so that `total += x` is no `extend`
    results.append(of(kind, holds if kind == "any" else frozenset(), holds)._replace(mask=mask))
    return join(results)


def negate(analysis: Analysis, operand: Value, node: ast.UnaryOp) -> Value:
    if isinstance(node.op, ast.Not) or operand.kinds <= ATOMS:
        return SCALAR
    analysis.require_data(operand, "computes with")
    kind, holds = _elementwise_kind((operand,)), analysis.held_by(operand)
    mask = operand.mask and kind != "any" and isinstance(node.op, ast.Invert)  # ~True is -2
    roots = operand.roots if isinstance(node.op, ast.UAdd) else frozenset()
    return of(kind, roots | holds if kind == "any" else roots, holds)._replace(mask=mask)


def compare(operands: Sequence[Value], node: ast.Compare) -> Value:
    if any(isinstance(op, ast.In | ast.NotIn | ast.Is | ast.IsNot) for op in node.ops):
        return SCALAR
    kind = _elementwise_kind(operands)
    return of(kind)._replace(mask=kind != "scalar")
