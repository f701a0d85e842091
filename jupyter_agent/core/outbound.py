"""The one filter on every model request: redaction, `share`, and what the model cannot see."""

from dataclasses import replace
from typing import Any

from jupyter_agent.core.messages import AssistantMessage, Message, Request, ToolMessage
from jupyter_agent.core.options import Share
from jupyter_agent.core.secrets import Secrets


def outbound(request: Request, secrets: Secrets, share: Share, vision: bool) -> Request:
    blind = "share=schema is set" if share == "schema" else "" if vision else "you have no vision"
    messages = tuple(_filtered(message, secrets, share, blind) for message in request.messages)
    return replace(request, system=secrets.redact(request.system), messages=messages)


def _filtered(message: Message, secrets: Secrets, share: Share, blind: str) -> Message:
    text = message.text
    if isinstance(message, AssistantMessage):
        if any(_holds_secret(call.arguments, secrets) for call in message.calls):
            calls = [replace(c, arguments=_redacted(c.arguments, secrets)) for c in message.calls]
            message = replace(message, calls=tuple(calls), opaque=None)
        clean = secrets.redact(text)
        return message if clean == text else replace(message, text=clean, opaque=None)
    if isinstance(message, ToolMessage) and share == "schema":
        outcome = "It failed" if message.is_error else "Done"
        text = message.schema_text or f"{outcome}; the details are withheld (share=schema)."
    if blind and message.images:
        text += f"\n[The user sees {len(message.images)} image(s) here. You don't: {blind}.]"
        message = replace(message, images=())
    text = secrets.redact(text)
    return message if text == message.text else replace(message, text=text)


def _holds_secret(value: Any, secrets: Secrets) -> bool:
    return bool(secrets and _redacted(value, secrets) != value)


def _redacted(value: Any, secrets: Secrets) -> Any:
    if isinstance(value, dict):
        return {key: _redacted(item, secrets) for key, item in value.items()}
    if isinstance(value, list):
        return [_redacted(item, secrets) for item in value]
    return secrets.redact(value) if isinstance(value, str) else value
