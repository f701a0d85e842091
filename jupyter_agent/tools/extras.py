"""Optional libraries, imported on first use."""

from importlib import import_module
from types import ModuleType

from jupyter_agent.core.errors import ToolError

# Where a library is installed under another name than it is imported by.
DISTRIBUTIONS = {
    "bs4": "beautifulsoup4",
    "docx": "python-docx",
    "PIL": "pillow",
    "python_calamine": "python-calamine",
}


def require(module: str, extra: str) -> ModuleType:
    """The module, or a ToolError that says what to install."""
    try:
        return import_module(module)
    except ImportError as error:
        top = module.partition(".")[0]
        library = DISTRIBUTIONS.get(top, top)
        raise ToolError(
            f"This needs {library}, which cannot be imported ({error}). Run "
            f'`%pip install {library}`, or `pip install ".[{extra}]"` in a clone of this project.'
        ) from error
