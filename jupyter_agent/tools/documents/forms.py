"""fill_pdf_form: a filled copy, saved only once every field reads back right."""

import io
from collections.abc import Mapping
from typing import Any

from jupyter_agent.context import ToolContext
from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.text import counted, one_line
from jupyter_agent.core.turn import Result
from jupyter_agent.files import paths
from jupyter_agent.files.writing import write_file
from jupyter_agent.tools.documents.form_fields import Field, fields_of
from jupyter_agent.tools.documents.inspection import reading
from jupyter_agent.tools.documents.pdfs import open_pdf
from jupyter_agent.tools.extras import require


def fill(ctx: ToolContext, path: str, values: Mapping[str, Any], output: str) -> Result:
    pypdf, target = require("pypdf", "documents"), paths.resolve(ctx, output)
    if target.suffix.lower() != ".pdf":
        raise ToolError("`output` must end in .pdf.")
    with reading(ctx, path) as (source, _):
        reader = open_pdf(source)
        if not (fields := fields_of(reader)):
            raise ToolError(f"{source.name} has no form fields, so it cannot be filled.")
        unknown = [name for name in values if name not in fields]
        if unknown or not values:
            wrong = f"There is no field {unknown[0]!r}" if unknown else "`fields` is empty"
            raise ToolError(f"{wrong}. The fields are: {one_line(', '.join(fields), 1500)}")
        encoded = {name: fields[name].encoded(value) for name, value in values.items()}
        writer, saved = pypdf.PdfWriter(clone_from=reader), io.BytesIO()
        # A viewer that finds an XFA form shows that, with its old values.
        writer.root_object["/AcroForm"].pop("/XFA", None)
        _update(pypdf, writer, encoded, fields)
        writer.write(saved)
        after = fields_of(pypdf.PdfReader(saved))
    expected = {name: field.stored for name, field in fields.items()} | encoded
    if wrong_fields := [name for name, value in expected.items() if after[name].stored != value]:
        raise ToolError(
            f"Nothing was saved: {', '.join(wrong_fields)} did not take the right value."
        )
    write_file(ctx, target, saved.getvalue())
    summary = f"Filled {counted(len(values), 'field')} in {paths.shown(ctx, target)}"
    lines = [f"{summary}. Read back:", *(after[name].described() for name in values)]
    return Result("\n".join(lines), summary, files=(target,))


def _update(
    pypdf: Any, writer: Any, values: Mapping[str, Any], fields: Mapping[str, Field]
) -> None:
    """pypdf cannot draw a list whose options are pairs, so it is lent the labels alone."""
    key, lent = pypdf.generic.NameObject("/Opt"), []
    for name, field in writer.get_fields().items():
        node = field.indirect_reference.get_object()
        if name in values and fields[name].kind == "choice" and key in node:
            lent.append((node, node.raw_get(key)))
            labels = map(pypdf.generic.TextStringObject, fields[name].choices.values())
            node[key] = pypdf.generic.ArrayObject(labels)
    writer.update_page_form_field_values(None, values, auto_regenerate=True)
    for node, options in lent:
        node[key] = options
