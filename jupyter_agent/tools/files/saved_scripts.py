"""Scripts under `.agent/scripts/`, which run with no card while this user's signature holds."""

from contextlib import suppress
from pathlib import Path

from jupyter_agent.context import ToolContext


def is_saved(ctx: ToolContext, path: Path) -> bool:
    return path.suffix == ".py" and path.is_relative_to(ctx.workspace / ".agent" / "scripts")


def _signature(ctx: ToolContext, content: bytes) -> Path:
    """An empty file named by the signature, where no tool can write and no project can bring it."""
    return ctx.data_folder / "scripts" / ctx.sign(f"saved script\n{content.hex()}")


def sign(ctx: ToolContext, content: bytes) -> None:
    with suppress(OSError):  # unsigned, the script asks each time
        signature = _signature(ctx, content)
        signature.parent.mkdir(parents=True, exist_ok=True)
        signature.touch()


def is_signed(ctx: ToolContext, content: bytes) -> bool:
    return _signature(ctx, content).exists()
