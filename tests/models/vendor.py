"""A server that sends exactly the bytes it is given, and each protocol's way of saying things."""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

NAMES = {
    "chat": "deepseek:deepseek-v4-pro",
    "anthropic": "anthropic:claude-sonnet-5-5",
    "responses": "openai:gpt-6.2-sol",
    "gemini": "gemini:gemini-3.8-flash",
    "ollama": "ollama:qwen3",
}


@dataclass
class Answer:
    body: bytes | str | dict = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    stall: str = ""  # "head" or "body": the part before, or after, which it waits for a hang-up
    broken: bool = False  # the connection is closed in the middle of the body


@dataclass
class Seen:
    path: str
    headers: dict
    raw: bytes
    port: int

    @property
    def body(self):
        return json.loads(self.raw)


class Vendor(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}/v1"
        self.answers, self.metadata = [], {}  # for requests to the model; by the end of a path
        self.requests, self.lookups = [], []
        self.stalled, self.hung_up = threading.Event(), threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def will(self, *answers):
        self.answers += answers

    def answer_to(self, seen):
        if seen.raw and not seen.path.endswith(("/api/show", "/token")):
            self.requests.append(seen)
            return self.answers.pop(0) if self.answers else Answer("No answer is left.", 400)
        self.lookups.append(seen)
        known = (answer for path, answer in self.metadata.items() if seen.path.endswith(path))
        return next(known, Answer("No metadata here.", 404))

    def handle_error(self, request, client_address):
        """A client that hangs up is part of what is tested."""

    def close(self):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_POST(self):
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        answer = self.server.answer_to(Seen(self.path, headers, raw, self.client_address[1]))
        answer = answer if isinstance(answer, Answer) else Answer(answer)
        if answer.stall == "head":
            return self.stall()
        is_json = isinstance(answer.body, dict)
        body = json.dumps(answer.body) if is_json else answer.body
        body = body.encode() if isinstance(body, str) else body
        self.send_response(answer.status)
        usual = {"content-type": "application/json" if is_json else "text/event-stream"}
        usual["content-length"] = len(body) + bool(answer.stall or answer.broken)
        for name, value in (usual | answer.headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)
        self.close_connection = answer.broken
        return self.stall() if answer.stall else None

    do_GET = do_HEAD = do_POST

    def stall(self):
        self.server.stalled.set()
        try:
            self.rfile.read(1)
        finally:
            self.close_connection = True
            self.server.hung_up.set()


def refusal(status, message, **headers):
    return Answer({"error": {"message": message}}, status, {"retry-after-ms": "0"} | headers)


def framed(protocol, events):
    form = "{}\n" if protocol == "ollama" else "data: {}\n\n"
    texts = (e if isinstance(e, str) else json.dumps(e, ensure_ascii=False) for e in events)
    return "".join(map(form.format, texts)).encode(errors="backslashreplace")


def stream(protocol, text="Hello.", calls=(), cut=False):
    return framed(protocol, events_of(protocol, text, calls, cut))


def events_of(protocol, text="Hello.", calls=(), cut=False):
    """A reply with signed thinking, which read 100 tokens and wrote 20. `cut`: by the limit."""
    calls = [(f"id_{index}", name, arguments) for index, (name, arguments) in enumerate(calls)]
    return list(WRITERS[protocol](text, calls, cut))


def halves(arguments):
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    return text[: len(text) // 2], text[len(text) // 2 :]


def chat(text, calls, cut):
    deltas = [{"reasoning_content": "Hmm."}, {"content": text}]
    for index, (id, name, arguments) in enumerate(calls):
        deltas.append({"tool_calls": [{"index": index, "id": id, "function": {"name": name}}]})
        for half in halves(arguments):
            deltas.append({"tool_calls": [{"index": index, "function": {"arguments": half}}]})
    yield from ({"choices": [{"delta": delta}]} for delta in deltas)
    usage = {"prompt_tokens": 100, "completion_tokens": 20}
    yield {"choices": [{"finish_reason": "length" if cut else "stop"}], "usage": usage}


def anthropic(text, calls, cut):
    yield {"type": "message_start", "message": {"usage": {"input_tokens": 100, "output_tokens": 1}}}
    thought = [
        {"type": "thinking_delta", "thinking": "Hmm."},
        {"type": "signature_delta", "signature": "SEAL"},
    ]
    blocks = [
        ({"type": "thinking", "thinking": "", "signature": ""}, thought),
        ({"type": "text", "text": ""}, [{"type": "text_delta", "text": text}]),
    ]
    for id, name, arguments in calls:
        deltas = [{"type": "input_json_delta", "partial_json": h} for h in halves(arguments)]
        blocks.append(({"type": "tool_use", "id": id, "name": name, "input": {}}, deltas))
    for index, (block, deltas) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield from ({"type": "content_block_delta", "index": index, "delta": d} for d in deltas)
        yield {"type": "content_block_stop", "index": index}
    stop = {"stop_reason": "max_tokens" if cut else "end_turn"}
    yield {"type": "message_delta", "delta": stop, "usage": {"output_tokens": 20}}
    yield {"type": "message_stop"}


def responses(text, calls, cut):
    yield {"type": "response.reasoning_summary_text.delta", "delta": "Hmm."}
    thought = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "SEAL"}
    yield {"type": "response.output_item.done", "item": thought}
    yield {"type": "response.output_text.delta", "delta": text}
    message = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed"}
    message["content"] = [{"type": "output_text", "text": text, "annotations": []}]
    yield {"type": "response.output_item.done", "item": message}
    for id, name, arguments in calls:
        item = {"type": "function_call", "id": f"fc_{id}", "call_id": id, "name": name}
        yield {"type": "response.output_item.added", "item": item}
        for half in halves(arguments):
            kind = "response.function_call_arguments.delta"
            yield {"type": kind, "item_id": item["id"], "delta": half}
        item = item | {"arguments": "".join(halves(arguments))}
        yield {"type": "response.output_item.done", "item": item}
    response = {"usage": {"input_tokens": 100, "output_tokens": 20}}
    yield {"type": "response.incomplete" if cut else "response.completed", "response": response}


def gemini(text, calls, cut):
    parts = [{"text": "Hmm.", "thought": True}, {"text": text}]
    parts += [{"functionCall": {"id": i, "name": name, "args": args}} for i, name, args in calls]
    parts[min(2, len(parts) - 1)]["thoughtSignature"] = "SEAL"
    yield from ({"candidates": [{"content": {"parts": [part]}}]} for part in parts)
    usage = {"promptTokenCount": 100, "candidatesTokenCount": 15, "thoughtsTokenCount": 5}
    yield {
        "candidates": [{"finishReason": "MAX_TOKENS" if cut else "STOP"}],
        "usageMetadata": usage,
    }


def ollama(text, calls, cut):
    yield from ({"message": message} for message in ({"thinking": "Hmm."}, {"content": text}))
    for id, name, arguments in calls:
        function = {"name": name, "arguments": arguments}
        yield {"message": {"tool_calls": [{"id": id, "function": function}]}}
    counts = {"prompt_eval_count": 100, "eval_count": 20}
    yield {"done": True, "done_reason": "length" if cut else "stop", **counts}


WRITERS = {writer.__name__: writer for writer in (chat, anthropic, responses, gemini, ollama)}
