import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from jupyter_agent.tools.web import TOOLS
from tests.support.desk import Desk


class Site(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.pages, self.asked = {}, []

    def start(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def serve(self, path, body=b"", status=200, **headers):
        self.pages[path] = (status, body if isinstance(body, bytes) else body.encode(), headers)
        return f"http://{self.host}{path}"

    def handle_error(self, request, client_address):
        """The client may stop reading."""


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        sent = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.asked.append(self.path + sent.decode())
        status, body, headers = self.server.pages.get(self.path.split("?")[0], (404, b"", {}))
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body)

    def do_POST(self):
        self.do_GET()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def desk(workspace, home, monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    return Desk(TOOLS, workspace, home)


@pytest.fixture
def new_site(desk):
    """Start a server on loopback, and name it in web_allow_hosts."""
    sites = []

    def start(tls=None):
        sites.append(site := Site())
        if tls:
            site.socket = tls.wrap_socket(site.socket, server_side=True)
        site.start()
        desk.set(web_allow_hosts=(*desk.options.web_allow_hosts, site.host))
        return site

    yield start
    for site in sites:
        site.shutdown()
        site.server_close()


@pytest.fixture
def site(new_site):
    return new_site()
