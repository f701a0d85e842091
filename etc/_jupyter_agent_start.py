"""Shows IPython our start-up file, and Jupyter our extension, where they would not look.

They look under `sys.prefix`, which is elsewhere after `pip install --user` and under
`uv run --with`. jupyter_agent_start.pth imports this as their Python starts, which is too early
to import them.
"""

import os
import sys


class FolderAdder:
    """Watches the imports until a module has its list of folders, adds to it, and leaves."""

    def __init__(self, module, attribute, folder):
        self.module, self.attribute, self.folder = module, attribute, folder

    def find_spec(self, name, path=None, target=None):
        module = sys.modules.get(self.module)
        if (folders := getattr(module, self.attribute, None)) is not None:
            setattr(module, self.attribute, list(dict.fromkeys([*folders, self.folder])))
            # A new list, since Python is going through the old one.
            sys.meta_path = [finder for finder in sys.meta_path if finder is not self]


def own_prefix():
    """This file is one to three folders below it."""
    prefix = os.path.dirname(__file__)
    for _ in range(3):
        prefix = os.path.dirname(prefix)
        if os.path.isfile(os.path.join(prefix, "etc/ipython/startup/50-jupyter-agent.py")):
            return prefix
    return sys.prefix


if not os.path.samefile(prefix := own_prefix(), sys.prefix):
    sys.meta_path[:0] = [
        FolderAdder("IPython.core.shellapp", "ENV_CONFIG_DIRS", f"{prefix}/etc/ipython"),
        FolderAdder("jupyter_core.paths", "ENV_JUPYTER_PATH", f"{prefix}/share/jupyter"),
    ]
