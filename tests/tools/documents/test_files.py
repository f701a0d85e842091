import base64
import io
import sys
import zipfile

import docx
import pypdf
import pytest
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from PIL import Image
from pypdf.generic import ArrayObject, DictionaryObject, NameObject, read_object

from jupyter_agent.core.errors import ToolError
from jupyter_agent.tools.extras import require


def picture(size=(40, 20), mode="RGB", colour="red", form="png"):
    Image.new(mode, size, colour).save(saved := io.BytesIO(), form)
    return saved.getvalue()


def seen(result):
    return Image.open(io.BytesIO(base64.b64decode(result.images[0].data)))


def archive(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as packed:
        for name, content in members.items():
            packed.writestr(name, content)


def test_member_that_leads_outside_is_flagged_and_written_nowhere(desk, workspace, tmp_path, load):
    archive(workspace / "a.zip", {"../out.csv": "a,n\nx,1\n", "in.csv": "a"})
    before = set(tmp_path.rglob("*"))
    assert "1 of them are links or lead outside" in desk.call("inspect_file", path="a.zip").text
    assert load("a.zip", "../out.csv")[0].n.tolist() == [1]
    assert set(tmp_path.rglob("*")) == before


@pytest.mark.parametrize(
    ("limit", "part", "told"),
    [
        ("MOST_MEMBERS", "", "over the limit of 2"),
        ("LARGEST_UNPACKED", "a.csv", "over the limit of 2"),
        (None, "inner.zip", "inside an archive"),
        (None, "b.csv", "has no member"),
        (None, "credentials.json", "Refused"),
    ],
)
def test_archive_limits(desk, workspace, monkeypatch, limit, part, told):
    archive(workspace / "a.zip", {"a.csv": "a,b\n", "inner.zip": "x", "credentials.json": "{}"})
    if limit:
        monkeypatch.setattr(f"jupyter_agent.tools.documents.archives.{limit}", 2)
    assert told in desk.call("inspect_file", path="a.zip", part=part).text


def test_file_outside_the_workspace_asks_for_its_folder(desk, home):
    (home / "a.csv").write_text("a,n\nx,1\n")
    desk.answers = ["deny"]
    assert desk.call("inspect_file", path=str(home / "a.csv")).outcome == "denied"


def test_image_is_shrunk_and_read_from_an_archive(desk, workspace):
    archive(workspace / "a.zip", {"in/wide.bmp": picture((3136, 100), form="bmp")})
    result = desk.call("view_image", path="a.zip/in/wide.bmp")
    assert "3,136 × 100" in result.text
    assert (seen(result).size, seen(result).getpixel((0, 0))) == ((1568, 50), (255, 0, 0))


def test_transparent_and_deep_images_stay_legible(desk, workspace):
    (workspace / "clear.png").write_bytes(picture(mode="RGBA", colour=(0, 0, 0, 0)))
    deep = Image.new("I;16", (3, 1))
    deep.putdata([1000, 2000, 3000])
    deep.save(workspace / "deep.tiff")
    assert seen(desk.call("view_image", path="clear.png")).getpixel((0, 0)) == (255, 255, 255)
    assert seen(desk.call("view_image", path="deep.tiff")).getpixel((1, 0)) == (127, 127, 127)


def test_image_is_refused_under_schema(desk, workspace):
    (workspace / "a.png").write_bytes(picture())
    desk.set(share="schema")
    assert desk.call("view_image", path="a.png").outcome == "refused"


def test_pdf_is_read_by_page_and_a_page_without_text_can_be_seen(desk, workspace):
    with PdfPages(workspace / "a.pdf") as pages:
        for text in ("first words", "second words", ""):
            figure = Figure(facecolor="blue")
            figure.text(0.1, 0.5, text)
            pages.savefig(figure)
    text = desk.call("inspect_file", path="a.pdf", part="2-").text
    assert "Page 2 of 3 ---\nsecond words" in text
    assert "first" not in text
    assert "view_image with part='3'" in text
    assert seen(desk.call("view_image", path="a.pdf", part="3")).getpixel((9, 9)) == (0, 0, 255)
    assert "within 1-3" in desk.call("inspect_file", path="a.pdf", part="4").text


def test_long_word_document_comes_in_pieces(desk, workspace):
    document = docx.Document()
    document.add_paragraph("word " * 3000)
    document.add_heading("The end", 2)
    document.save(workspace / "a.docx")
    assert "pass part='2'" in desk.call("inspect_file", path="a.docx").text
    assert "## The end" in desk.call("inspect_file", path="a.docx", part="2").text


@pytest.fixture
def form(workspace):
    writer = pypdf.PdfWriter()
    page, fields = writer.add_blank_page(200, 200), ArrayObject()
    for entries in (
        "/T (name) /FT /Tx /MaxLen 8",
        "/T (agree) /FT /Btn /V /Off /AP << /N << /Ja << >> /Off << >> >> >>",
        "/T (size) /FT /Ch /Opt [[(s) (Small)] [(l) (Large)]]",
        "/T (serial) /FT /Tx /Ff 1 /V (7)",
    ):
        source = f"<< /Subtype /Widget /Rect [9 9 99 29] /DA (/Helv 9 Tf 0 g) {entries} >>"
        fields.append(writer._add_object(read_object(io.BytesIO(source.encode()), writer)))
    page[NameObject("/Annots")] = fields
    writer.root_object[NameObject("/AcroForm")] = DictionaryObject({NameObject("/Fields"): fields})
    writer.write(workspace / "form.pdf")


def test_form_is_filled_into_a_copy_that_undo_removes(desk, workspace, form):
    values = {"name": "Zoë", "agree": "yes", "size": "Large"}
    result = desk.call("fill_pdf_form", path="form.pdf", fields=values)
    assert result.files == (workspace / "form-filled.pdf",), result.text
    stored = {name: f.value for name, f in pypdf.PdfReader(result.files[0]).get_fields().items()}
    assert stored == {"name": "Zoë", "agree": "/Ja", "size": "l", "serial": "7"}
    desk.undo()
    assert [path.name for path in workspace.iterdir()] == ["form.pdf"]


@pytest.mark.parametrize(
    ("values", "told"),
    [
        ({"nme": "x"}, "The fields are: name, agree"),
        ({"size": "Huge"}, "one of 'Small', 'Large'"),
        ({"agree": "maybe"}, "true or false"),
        ({"name": "far too long"}, "at most 8"),
        ({"serial": "8"}, "read-only"),
    ],
)
def test_wrong_form_value_saves_nothing(desk, workspace, form, values, told):
    assert told in desk.call("fill_pdf_form", path="form.pdf", fields=values).text
    assert not (workspace / "form-filled.pdf").exists()


def test_missing_library_is_named_as_pip_knows_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "docx", None)
    with pytest.raises(ToolError, match=r"%pip install python-docx.*\.\[documents\]"):
        require("docx", "documents")


def test_a_merged_cell_of_a_word_table_is_given_once(desk, workspace):
    document = docx.Document()
    table = document.add_table(2, 3)
    table.cell(0, 0).merge(table.cell(1, 1)).text = "100"
    table.cell(0, 2).text, table.cell(1, 2).text = "a|b", "100"
    document.save(workspace / "a.docx")
    rows = desk.call("inspect_file", path="a.docx").text.splitlines()[1:]
    assert rows == [r"| 100 | (merged) | a\|b |", "| (merged) | (merged) | 100 |"]
