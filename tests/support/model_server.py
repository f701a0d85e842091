"""A scripted model behind real HTTP, speaking Chat Completions on loopback."""

import json
import socket
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count


@dataclass
class Reply:
    """One scripted reply. With `hold`, it stalls after its text until that event is set."""

    text: str = ""
    calls: list = field(default_factory=list)  # (name, arguments as a dict or as raw JSON text)
    finish: str | None = None
    status: int = 200
    headers: dict = field(default_factory=dict)
    hold: threading.Event | None = None
    cut: bool = False  # the stream ends with no terminal event
    tokens: tuple = (100, 20)
    cost: float | None = None


def call(tool, /, **arguments):
    return Reply(calls=[(tool, arguments)])


def script(source):
    return call("run_script", source=source)


class ModelServer(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.replies, self.requests, self.bodies, self.connections = [], [], [], []
        self.fallback = Reply("The scripted model has no reply left.", status=400)
        self.call_ids = count(1)
        self.arrived = threading.Condition()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def will(self, *replies):
        """Queue replies: text, a Reply, or a function from the request to either."""
        self.replies += replies

    def next_reply(self, body):
        with self.arrived:
            self.bodies.append(body)
            self.requests.append(request := json.loads(body))
            reply = self.replies.pop(0) if self.replies else self.fallback
            self.arrived.notify_all()
        reply = reply(request) if callable(reply) else reply
        return Reply(reply) if isinstance(reply, str) else reply

    def wait_for_requests(self, number):
        with self.arrived:
            assert self.arrived.wait_for(lambda: len(self.requests) >= number, 60)

    def sent(self, index=-1):
        """The text of every message in one request."""
        return "\n".join(text_of(message) for message in self.requests[index]["messages"])

    def last_message(self, index=-1):
        return text_of(self.requests[index]["messages"][-1])

    def tools(self, index=-1):
        return [tool["function"]["name"] for tool in self.requests[index].get("tools", [])]

    def get_request(self):
        self.connections.append((accepted := super().get_request())[0])
        return accepted

    def hang_up(self):
        """Close every kept-alive connection, as providers do with idle ones."""
        for connection in self.connections:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def handle_error(self, request, client_address):
        """A client that stops listening is part of what is tested."""

    def close(self):
        self.shutdown()
        self.server_close()


def text_of(message):
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(p.get("text", "") for p in content)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_GET(self):
        self.send_failure(Reply("No metadata here.", status=404))

    def do_POST(self):
        reply = self.server.next_reply(self.rfile.read(int(self.headers["Content-Length"])))
        if reply.status != 200:
            return self.send_failure(reply)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for start in range(0, len(reply.text), 24):
            self.send_delta({"content": reply.text[start : start + 24]})
        if reply.hold:
            reply.hold.wait(120)
        for index, (name, arguments) in enumerate(reply.calls):
            text = arguments if isinstance(arguments, str) else json.dumps(arguments)
            entry = {"index": index, "id": f"call_{next(self.server.call_ids)}", "type": "function"}
            self.send_delta(
                {"tool_calls": [entry | {"function": {"name": name, "arguments": text}}]}
            )
        if not reply.cut:
            self.send_delta({}, reply.finish or ("tool_calls" if reply.calls else "stop"))
            usage = {"prompt_tokens": reply.tokens[0], "completion_tokens": reply.tokens[1]}
            usage |= {} if reply.cost is None else {"cost": reply.cost}
            self.send_event(json.dumps({"choices": [], "usage": usage}))
            self.send_event("[DONE]")
        self.wfile.write(b"0\r\n\r\n")
        return None

    def send_delta(self, delta, finish=None):
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        self.send_event(json.dumps({"choices": [choice]}))

    def send_event(self, data):
        event = f"data: {data}\n\n".encode()
        self.wfile.write(b"%x\r\n%s\r\n" % (len(event), event))

    def send_failure(self, reply):
        body = json.dumps({"error": {"message": reply.text}}).encode()
        self.send_response(reply.status)
        headers = {"Content-Type": "application/json", "Content-Length": len(body)}
        for name, value in (headers | reply.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)
