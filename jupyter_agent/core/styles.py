"""How a reply is asked for and parsed: native calls, code mode, single-turn or chat."""

import json
from collections.abc import Collection, Sequence
from dataclasses import replace

from jupyter_agent.core.failed_scripts import without_repeats
from jupyter_agent.core.messages import (
    AssistantMessage,
    Call,
    Message,
    Request,
    ToolMessage,
    ToolSpec,
    UserMessage,
)
from jupyter_agent.core.options import Loop
from jupyter_agent.core.prompts import prompt
from jupyter_agent.core.written_calls import after_script, fenced_script, written_calls

IMAGINED_OUTPUT = 80  # characters after a code block at which the rest is not worth waiting for


def system_prompt(loop: Loop, tools: Sequence[ToolSpec]) -> str:
    if loop == "code":
        return prompt("code")
    if loop == "single":
        listed = [f"{t.name}: {t.description} {json.dumps(t.parameters)}" for t in tools]
        return "\n".join([prompt("system"), "", prompt("single"), *listed])
    return prompt("system") + (f"\n\n{prompt('chat')}" if loop == "chat" else "")


def worded(request: Request, loop: Loop) -> Request:
    """The request as this kind of loop sends it: all but the native one write calls as text."""
    if loop == "native":
        return request
    messages: list[Message] = []
    examples = _examples() if loop == "code" else []
    own = without_repeats(request.messages) if loop == "code" else request.messages
    for message in (*examples, *own):
        if isinstance(message, AssistantMessage):
            written = [message.text, *(_as_text(call, loop) for call in message.calls)]
            messages.append(AssistantMessage("\n".join(filter(None, written))))
            continue
        label = "Output:\n" if isinstance(message, ToolMessage) else ""
        text, images = label + message.text, message.images
        if messages and isinstance(last := messages[-1], UserMessage):  # templates want turns
            text, images = f"{messages.pop().text}\n\n{text}", last.images + images
        messages.append(UserMessage(text, images))
    return replace(request, messages=tuple(messages), tools=(), examples=len(examples))


def parsed(message: AssistantMessage, loop: Loop, names: Collection[str]) -> AssistantMessage:
    """The reply with any calls that it wrote as text made into calls."""
    if message.calls or loop == "chat":
        return message
    text, calls = written_calls(message.text, names)
    if not calls and loop == "code" and (script := fenced_script(message.text)):
        text, calls = script[0], (script[1],)
    return AssistantMessage(text, calls, message.thinking) if calls else message


def has_said_enough(text: str, loop: Loop) -> bool:
    """Whether a code-mode reply has finished its block and gone on to imagine the output."""
    return loop == "code" and len(after_script(text)) > IMAGINED_OUTPUT


def _examples() -> list[Message]:
    texts = prompt("code_examples").split("\n---\n")
    return [AssistantMessage(t) if i % 2 else UserMessage(t) for i, t in enumerate(texts)]


def _as_text(call: Call, loop: Loop) -> str:
    if loop == "code" and call.name == "run_script":
        return f"```python\n{call.arguments.get('source', '')}\n```"
    return json.dumps({"name": call.name, "arguments": call.arguments}, ensure_ascii=False)
