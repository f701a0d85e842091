"""What the sidebar executes. Its prompt travels in the request's metadata, exactly as typed."""

from IPython.core.getipython import get_ipython

from jupyter_agent.core.messages import Image
from jupyter_agent.core.turn import SIDEBAR
from jupyter_agent.session import Session


def attach() -> None:
    """The user has opened the sidebar."""
    link = Session.of(get_ipython()).link
    link.connect()
    link.push()


def run() -> None:
    session = Session.of(get_ipython())
    request = session.link.marker
    session.submit(request["text"], SIDEBAR, [Image(**image) for image in request["images"]])
