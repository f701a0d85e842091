"""What a write would do to which rows, and the read that finds those rows."""

from sqlglot import exp

from jupyter_agent.core.loading import frozen
from jupyter_agent.core.text import counted, one_line
from jupyter_agent.kernel.sql.statement import Statement, called, known

ATOMIC = (exp.Query, exp.Insert, exp.Update, exp.Delete, exp.Merge, exp.TruncateTable)
DEFINITIONS = (exp.Create, exp.Drop, exp.Alter)
CONFLICT_CLAUSES = ("conflict", "alternative", "ignore")
ON_CONFLICT = {
    "REPLACE": " Other rows that then have the same key are deleted, uncounted.",
    "IGNORE": " A row that would break a constraint stays as it is.",
}


@frozen
class Write:
    action: str  # a sentence, with {rows} where a count belongs
    table: exp.Table | None = None
    event: str = ""  # what its triggers fire on
    rows: exp.Select | None = None  # selects the rows that it deletes, changes or adds
    reports_count: bool = False  # the database says how many rows it touched
    is_unknown: bool = False  # all that can be said is why it is not known to be a read

    def said(self, count: int | None = None) -> str:
        rows = "any rows" if self.event in ("DROP", "TRUNCATE") else "rows"
        return self.action.replace("{rows}", rows if count is None else counted(count, "row"), 1)


def write_of(statement: Statement) -> Write:
    tree, dialect = statement.tree, statement.dialect
    target = tree.this if tree else None
    table = target.this if isinstance(target, exp.Schema) else target
    if isinstance(tree, exp.Drop | exp.TruncateTable):
        return _removal(tree, dialect)
    if not isinstance(table, exp.Table) or not table.name:
        return Write(f"It {statement.doubt}.", is_unknown=True)
    name, everything = _name(table), exp.select("*").from_(table.copy())
    if isinstance(tree, exp.Delete):
        return Write(f"Deletes {{rows}} of {name}.", table, "DELETE", _matching(tree), True)
    if isinstance(tree, exp.Update):
        columns = ", ".join(one_line(each.this.sql(dialect), 40) for each in tree.expressions)
        action = f"Updates {{rows}} of {name}, setting {columns}."
        on_conflict = str(tree.args.get("alternative")).upper()
        action += ON_CONFLICT.get(on_conflict, "")
        return Write(action, table, "UPDATE", _matching(tree), on_conflict != "IGNORE")
    if isinstance(tree, exp.Insert):
        if tree.args.get("overwrite"):
            return Write(f"Replaces rows of {name} with new ones.", table, "INSERT")
        if any(tree.args.get(clause) for clause in CONFLICT_CLAUSES):
            action = f"Inserts up to {{rows}} into {name}; existing rows may be replaced or kept."
            return Write(action, table, "INSERT", _inserted(tree))
        return Write(f"Inserts {{rows}} into {name}.", table, "INSERT", _inserted(tree), True)
    if isinstance(tree, exp.Merge):
        return Write(f"Merges rows into {name}, which may change or delete its rows.", table)
    if isinstance(tree, exp.Create):
        kind = (tree.kind or "object").lower()
        if tree.args.get("replace") and kind == "table":
            action = f"Creates or replaces the table {name}, losing {{rows}} in it."
            return Write(action, table, "DROP", everything)
        verb = "Creates or replaces" if tree.args.get("replace") else "Creates"
        return Write(f"{verb} the {kind} {name}.")
    if isinstance(tree, exp.Alter):
        drops = [each for each in tree.actions if isinstance(each, exp.Drop)]
        lost = [
            c.name for each in drops if each.kind == "COLUMN" for c in each.find_all(exp.Column)
        ]
        if lost:
            action = f"Drops {one_line(', '.join(lost))} from {name}, with its values in {{rows}}."
            return Write(action, table, "DROP", everything)
        return Write(f"Alters {name}.")
    return Write(f"It {statement.doubt}.", is_unknown=True)


def is_atomic(statement: Statement) -> bool:
    """Whether a transaction can hold it, on an engine that has transactions."""
    tree = statement.tree
    if isinstance(tree, DEFINITIONS):
        kind = str(tree.args.get("kind")).upper()
        return not tree.args.get("concurrently") and kind not in ("DATABASE", "TABLESPACE")
    return isinstance(tree, ATOMIC)


def stays_in_database(statement: Statement) -> bool:
    """Whether all that it can change is the database's own tables."""
    if statement.tree is None or not is_atomic(statement):
        return False
    names = {called(node, statement.text) for node in statement.tree.walk()}
    return names <= {"", "nextval", *known("functions"), *known("readers")}


def is_temporary(statement: Statement) -> bool:
    tree = statement.tree
    return isinstance(tree, exp.Create) and tree.find(exp.TemporaryProperty) is not None


def _name(table: exp.Table) -> str:
    return one_line(".".join(part.name for part in table.parts), 80)


def _removal(tree: exp.Drop | exp.TruncateTable, dialect: str) -> Write:
    tables = list(tree.find_all(exp.Table))
    names, kind = ", ".join(map(_name, tables)), str(tree.args.get("kind") or "table").lower()
    cascades = tree.args.get("cascade") or str(tree.args.get("option")).upper() == "CASCADE"
    more = " CASCADE does the same to all that depends on it, uncounted." if cascades else ""
    if kind != "table" or tree.args.get("is_database") or tree.args.get("partition"):
        return Write(f"Drops the {kind} {names}.{more}" if kind != "table" else f"Empties {names}.")
    table = tables[0] if len(tables) == 1 else None
    rows = exp.select("*").from_(table.copy()) if table else None
    if isinstance(tree, exp.Drop):
        return Write(f"Drops the table {names}, and {{rows}} in it.{more}", table, "DROP", rows)
    return Write(f"Empties {names}, deleting {{rows}} in it.{more}", table, "TRUNCATE", rows)


def _matching(tree: exp.Delete | exp.Update) -> exp.Select | None:
    tree = tree.copy()
    if any(tree.args.get(part) for part in ("limit", "tables")) or tree.this.args.get("joins"):
        return None
    condition = tree.args["where"].this if tree.args.get("where") else None
    others = tree.args.get("using") or ([tree.args["from_"].this] if tree.args.get("from_") else [])
    if others:  # a row that joins twice is still one row
        joined = exp.select("1").from_(others[0])
        joined.set("joins", [exp.Join(this=other) for other in others[1:]])
        condition = exp.Exists(this=joined.where(condition))
    rows = exp.select("*").from_(tree.this).where(condition)
    rows.set("with_", tree.args.get("with_"))
    return rows


def _inserted(tree: exp.Insert) -> exp.Select | None:
    source = tree.expression
    if not isinstance(source, exp.Query | exp.Values):
        return None
    rows = exp.select("*").from_(exp.Subquery(this=source.copy(), alias=exp.to_identifier("added")))
    rows.set("with_", tree.args["with_"].copy() if tree.args.get("with_") else None)
    return rows
