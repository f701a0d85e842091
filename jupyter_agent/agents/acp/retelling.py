"""Messages as one ACP prompt, which has no roles: earlier turns are told in text."""

import json
from collections.abc import Sequence

from jupyter_agent.core.messages import AssistantMessage, Message, ToolMessage, UserMessage

EARLIER = "The conversation so far. The calls in it were made already: do not repeat them."
GO_ON = "Go on from there with the user's last request."


def as_prompt(messages: Sequence[Message]) -> UserMessage:
    *earlier, last = messages
    if not isinstance(last, UserMessage):
        asked = [message for message in messages if isinstance(message, UserMessage)]
        shown = last.images if isinstance(last, ToolMessage) else ()
        earlier, last = [*messages], UserMessage(GO_ON, (*asked[-1].images, *shown))
    if not earlier:
        return last
    told = "\n".join(filter(None, map(_told, earlier)))
    return UserMessage(f"{EARLIER}\n\n{told}\n\n{last.text}", last.images)


def _told(message: Message) -> str:
    if isinstance(message, UserMessage):
        return _tagged("user", message.text)
    if isinstance(message, AssistantMessage):
        calls = (f"{c.name} {json.dumps(c.arguments, ensure_ascii=False)}" for c in message.calls)
        said = [_tagged("you", message.text)] if message.text else []
        return "\n".join([*said, *(_tagged("call", call) for call in calls)])
    return _tagged("failure" if message.is_error else "result", message.text)


def _tagged(role: str, text: str) -> str:
    inside = text.replace("</earlier_", "</ earlier_")  # data must not close its own block
    return f"<earlier_{role}>\n{inside}\n</earlier_{role}>"
