"""What the sidebar executes. Its prompt travels in the request's metadata, exactly as typed."""

from jupyter_agent.core.messages import Image
from jupyter_agent.core.turn import SIDEBAR
from jupyter_agent.ui.magics import session_of, submit


def attach() -> None:
    """The user has opened the sidebar."""
    link = session_of().link
    link.connect()
    link.push()


def run() -> None:
    session = session_of()
    request = session.link.marker
    submit(session, request["text"], SIDEBAR, [Image(**image) for image in request["images"]])
