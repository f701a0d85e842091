"""The tools that list, read, search, change and run the workspace's files."""

from jupyter_agent.tools.files import editing, listing, reading, running, searching
from jupyter_agent.tools.files.index import FileIndex

TOOLS = (
    listing.list_files,
    listing.glob,
    searching.search_code,
    reading.read_code,
    reading.read_whole,
    reading.syntax_check,
    editing.edit_code,
    editing.edit_function,
    editing.multi_edit,
    editing.insert_lines,
    editing.create_file,
    editing.delete_file,
    running.run_code,
)
SOURCES = (FileIndex,)
