"""Pictures, made small enough and plain enough for any model."""

import base64
import io
from typing import Any

from jupyter_agent.context import ToolContext
from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.messages import Image
from jupyter_agent.core.turn import Result
from jupyter_agent.tools.documents.findings import Source
from jupyter_agent.tools.documents.inspection import reading
from jupyter_agent.tools.documents.pdfs import open_pdf, page_range
from jupyter_agent.tools.extras import require

LONGEST_SIDE = 1568
MOST_PIXELS = 80_000_000
LARGEST_PNG = 1_000_000  # bytes; a photograph goes as JPEG instead
FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF")


def view(ctx: ToolContext, path: str, part: str) -> Result:
    with reading(ctx, path, part) as (source, part):
        if source.path.suffix.lower() == ".zip":
            raise ToolError("Pass the picture's name as part. inspect_file lists the members.")
        image, facts = (
            _page(source, part) if source.path.suffix.lower() == ".pdf" else picture(source)
        )
    return Result(f"{source.name}: {facts}", images=(image,))


def picture(source: Source) -> tuple[Image, str]:
    pillow = require("PIL.Image", "documents")
    try:
        opened = pillow.open(source.path, formats=FORMATS)
    except pillow.UnidentifiedImageError:
        raise ToolError(f"{source.name} is not one of {', '.join(FORMATS)}. Convert it.") from None
    with opened:
        facts = f"{opened.format}, {opened.width:,} × {opened.height:,} pixels"
        if opened.width * opened.height > MOST_PIXELS:
            raise ToolError(
                f"{source.name} is {facts}, over the limit of {MOST_PIXELS:,}. Crop it."
            )
        if (frames := getattr(opened, "n_frames", 1)) > 1:
            facts += f", the first of {frames:,} frames"
        return _encoded(require("PIL.ImageOps", "documents").exif_transpose(opened)), facts


def _page(source: Source, part: str) -> tuple[Image, str]:
    count = len(open_pdf(source).pages)
    number = page_range(part, count)[0]
    with require("pdfplumber", "documents").open(source.path) as pdf:
        page = pdf.pages[number - 1]
        resolution = 72 * LONGEST_SIDE / max(page.width, page.height)
        drawn = page.to_image(resolution=resolution, antialias=True).original
    return _encoded(drawn), f"page {number} of {count}"


def _encoded(image: Any) -> Image:
    pillow = require("PIL.Image", "documents")
    if image.mode.startswith(("I", "F")):  # 16-bit and float pixels would all clip to white
        image = image.convert("F")
        low, high = image.getextrema()
        image = image.point(lambda value: (value - low) * (255 / (high - low or 1))).convert("L")
    image = image.convert("RGBA")
    image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    flat = pillow.alpha_composite(pillow.new("RGBA", image.size, "white"), image).convert("RGB")
    for form in ("png", "jpeg"):
        flat.save(saved := io.BytesIO(), form)
        if saved.tell() <= LARGEST_PNG:
            break
    return Image(f"image/{form}", base64.b64encode(saved.getvalue()).decode())
