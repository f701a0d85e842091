"""download_file: a new file in the workspace, whole or not at all."""

import re
import tempfile
import time
from dataclasses import replace
from pathlib import Path, PurePosixPath

import httpx

from jupyter_agent.context import ToolContext
from jupyter_agent.core.effects import Ask, Assessment
from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.events import Progress
from jupyter_agent.core.turn import Result
from jupyter_agent.files import paths
from jupyter_agent.files.writing import adopt_file
from jupyter_agent.tools.web.addresses import NETWORK, assess_address, parse
from jupyter_agent.tools.web.budgets import Budgets
from jupyter_agent.tools.web.network import Network, chunks, failure
from jupyter_agent.tools.web.pages import PAGES

SECONDS = 900
PROGRESS_EVERY = 0.25  # seconds
# Programs, installers, scripts, macros, and formats that run code when they are loaded.
EXECUTABLE_NAME = re.compile(
    r"\.(?:exe|dll|com|scr|msi|msix|bat|cmd|ps[dm]?1|vb[es]|wsf|hta|lnk|reg|jar|class|apk|app|dmg"
    r"|pkg|deb|rpm|appimage|run|so|dylib|desktop|command|(?:ba|z|k|c|fi)?sh|py[cdwz]?|ipy|pth|whl"
    r"|egg|[cm]?js|wasm|pl|rb|php|r|jl|lua|pkl|pickle|joblib|dill|pt|xlsm|xlam|docm|pptm)[. ]*$",
    re.IGNORECASE,
)
# A script's first line, ELF, Mach-O and Java, WebAssembly, Windows.
EXECUTABLE_START = re.compile(
    rb"#! ?/|\x7fELF|[\xce\xcf]\xfa\xed\xfe|\xca\xfe\xba\xbe|\0asm|MZ.{0,62}\0", re.DOTALL
)
PAGE_START = re.compile(rb"\s*<(?:!doctype html|html)", re.IGNORECASE)


def _destination(ctx: ToolContext, url: str, path: str) -> str:
    if not path.endswith(("/", "\\")) and not paths.resolve(ctx, path).is_dir():
        return path
    name = re.sub(r'[\\:*?"<>|\0-\x1f]', "_", PurePosixPath(parse(url).path).name)
    if not name:
        raise ToolError("The address names no file. Pass `path`, with the right extension.")
    return str(Path(path, name))


def _refusal(ctx: ToolContext, path: str) -> str:
    target = paths.resolve(ctx, path)
    if not paths.is_inside(ctx, target):
        return f"{path} is outside the workspace, where nothing is downloaded."
    if EXECUTABLE_NAME.search(target.name):
        return f"{path} could run as code, so it is not downloaded. web_fetch can read source."
    if target.exists() or paths.spelled(ctx, path).is_symlink():
        return f"{path} exists, and a download replaces nothing. Use it, or choose another name."
    return paths.write_refusal(ctx, path)


def assess_download(ctx: ToolContext, url: str, path: str) -> Assessment:
    if (address := assess_address(ctx, url, "Download from")).refusal:
        return address
    path = _destination(ctx, url, path)
    write = paths.assess_write(ctx, path)
    spent = ctx.state(Network).refusal(ctx.state(Budgets).downloads)
    return replace(
        address,
        effects=NETWORK | paths.WRITES,
        refusal=_refusal(ctx, path) or spent,
        # Trusting a host is not approving a file that steers the agent or configures a program.
        grant=address.grant if write.ask is Ask.NO else None,
        notes=(f"Saved as {paths.shown(ctx, paths.resolve(ctx, path))}.", *write.notes),
    )


def download(ctx: ToolContext, url: str, path: str) -> Result:
    path = _destination(ctx, url, path)
    return ctx.state(Network).get(
        "download_file",
        {"url": url, "path": path},
        ctx.state(Budgets).downloads,
        lambda response, final: _save(ctx, response, final, path),
    )


def _save(ctx: ToolContext, response: httpx.Response, url: httpx.URL, path: str) -> Result:
    target = paths.resolve(ctx, path)
    try:
        with tempfile.TemporaryDirectory() as folder:
            size = _stream(ctx, response, url, partial := Path(folder, "download"))
            with partial.open("rb") as file:
                _check_content(file.read(512), response, url, target)
            if refusal := _refusal(ctx, path):  # it may have appeared in the meantime
                raise ToolError(refusal)
            adopt_file(ctx, partial, target)
    except OSError as error:
        raise failure(url, f"it could not be saved ({error.strerror})") from None
    text = f"Saved {paths.shown(ctx, target)} ({size:,} bytes) from {url.copy_with(query=None)}"
    return Result(text, schema_text=text, files=(target,))


def _stream(ctx: ToolContext, response: httpx.Response, url: httpx.URL, partial: Path) -> int:
    limit, length = ctx.options.max_download, response.headers.get("content-length", "")
    total = int(length) if length.isdecimal() else 0
    too_large = failure(url, f"it is over the limit of {limit:,} bytes (the max_download setting)")
    if total > limit:
        raise too_large
    size, reported = 0, float("-inf")
    with partial.open("wb") as file:
        for chunk in chunks(response, url, SECONDS):
            if (size := size + len(chunk)) > limit:
                raise too_large
            file.write(chunk)
            if time.monotonic() - reported > PROGRESS_EVERY:
                reported = time.monotonic()
                fraction = min(1, response.num_bytes_downloaded / total) if total else None
                ctx.emit(Progress(f"Downloaded {size / 1e6:,.1f} MB", fraction))
    return size


def _check_content(start: bytes, response: httpx.Response, url: httpx.URL, target: Path) -> None:
    if not start:
        raise failure(url, "the server sent an empty file")
    if EXECUTABLE_START.match(start):
        raise failure(url, "it is a program, and nothing executable is downloaded")
    labelled = response.headers.get("content-type", "").startswith(PAGES)
    page = PAGE_START.match(start) or (labelled and start.lstrip().startswith(b"<"))
    if page and target.suffix.lower() not in (".html", ".htm", ".xhtml"):
        raise failure(url, "the server sent a web page, not the file (web_fetch may show its link)")
