"""Fetching, downloading and searching, against servers that these tests start."""

import gzip
import ssl

import httpx
import pytest
import trustme
from ddgs.engines import ENGINES

from jupyter_agent.core.events import Progress
from jupyter_agent.tools.web.budgets import Budgets
from jupyter_agent.tools.web.network import Network
from tests.support.model_server import call

PAGE = """<html><head><meta charset="cp1252"><title>Café</title><style>p {}</style></head>
<nav>menu</nav><h1>Prices</h1><script>track()</script><p>See <a href="../a_b.csv">the file</a>.</p>
<table><tr><th>year</th><th>price</th></tr><tr><td>2024</td><td>3 €</td></tr></table></html>"""


def test_page_comes_as_text_with_whole_links(desk, site):
    url = site.serve("/x/p", PAGE.encode("cp1252"), content_type="text/html")
    text = desk.call("web_fetch", url=url).text
    for part in ("Café", "# Prices", f"[the file](http://{site.host}/a_b.csv)", "| 2024 | 3 € |"):
        assert part in text
    assert not any(noise in text for noise in ("track", "menu", "p {}"))


def test_raw_file_comes_as_it_is_in_pieces(desk, site):
    url = site.serve("/a.csv", "<b>,1\n" * 2000 + "end", content_type="application/vnd.ms-excel")
    assert desk.call("web_fetch", url=url).text.endswith(
        "<b>,1\n\n[3 more characters: pass offset=12000.]"
    )
    assert desk.call("web_fetch", url=url, offset=12000).text.endswith("\n\nend")


def test_binary_file_points_to_download(desk, site):
    assert "download_file" in desk.call("web_fetch", url=site.serve("/a", b"PK\0\1")).text


def test_certificate_is_checked_against_the_name_and_not_the_address(desk, new_site):
    authority = trustme.CA()
    server, client = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.create_default_context()
    authority.issue_cert("right.test").configure_cert(server)
    authority.configure_trust(client)
    site, network = new_site(tls=server), desk.context.state(Network)
    site.serve("/", "hello")
    desk.set(web_allow_hosts=("right.test", "wrong.test"))
    network.resolve = lambda host, port: ["127.0.0.1"]

    def fetch(name):
        return desk.call("web_fetch", url=f"https://{name}:{site.server_port}/").text

    assert "CERTIFICATE" in fetch("right.test").upper()  # the system does not know this authority
    network.transport = lambda proxy: httpx.HTTPTransport(verify=client)
    assert "hello" in fetch("right.test")
    assert "mismatch" in fetch("wrong.test")


def test_download_follows_a_redirect_shows_progress_and_is_undone(desk, new_site, workspace):
    first, second = new_site(), new_site()
    url = first.serve(
        "/my%20file.csv", status=302, location=second.serve("/x", "a\n1\n", content_length="4")
    )
    result = desk.call("download_file", url=url, path="raw/")
    assert result.files == (workspace / "raw/my file.csv",)
    assert result.files[0].read_text() == "a\n1\n"
    assert [event.fraction for event in desk.events if isinstance(event, Progress)] == [1]
    assert len(desk.cards) == 2
    desk.undo()
    assert not list(workspace.iterdir())


@pytest.mark.parametrize(
    "path", ["data/a.csv", "../a.csv", "old.csv", "link/a.csv", "a.EXE", "a.py", "a.pkl", ".env"]
)
def test_download_is_refused_by_its_destination(desk, site, workspace, home, path):
    (workspace / "old.csv").write_text("mine")
    (workspace / "link").symlink_to(home)
    assert desk.call("download_file", url=site.serve("/a", "x"), path=path).outcome == "refused"
    assert not site.asked


def test_trusted_host_still_asks_before_a_file_that_steers_the_agent(desk, site):
    desk.call("web_fetch", url=(url := site.serve("/a", "x")))
    desk.answers = ["deny"]
    assert desk.call("download_file", url=url, path="AGENTS.md").outcome == "denied"


@pytest.mark.parametrize(
    ("body", "headers", "told"),
    [
        (b"x", {"content_length": "1001"}, "max_download"),
        (b"x" * 1001, {}, "max_download"),
        (gzip.compress(b"x" * 5000), {"content_encoding": "gzip"}, "max_download"),
        (b"x", {"content_encoding": "gzip, gzip"}, "compression"),
        (b"half", {"content_length": "8"}, "complete message"),
        (b"\x7fELF\2", {}, "executable"),
        (b"#!/bin/sh\n", {}, "executable"),
        (b"<!DOCTYPE html><p>Sign in", {}, "web page"),
        (b"", {}, "empty"),
        (b"gone", {"status": 404}, "HTTP 404"),
    ],
    ids=range(10),
)
def test_failed_download_names_the_address_and_leaves_nothing(
    desk, site, workspace, body, headers, told
):
    desk.set(max_download=1000)
    text = desk.call("download_file", url=(url := site.serve("/a.csv", body, **headers))).text
    assert all(part in text for part in (told, url, "no substitute")), text
    assert not list(workspace.iterdir())


@pytest.fixture
def engine(site, monkeypatch):
    """The real ddgs, whose only engine points at our own server."""
    duckduckgo = ENGINES["text"]["duckduckgo"]
    monkeypatch.setitem(ENGINES, "text", {"duckduckgo": duckduckgo})
    monkeypatch.setattr(duckduckgo, "search_url", f"http://{site.host}/html")
    return site


def test_search_asks_once_and_shares_the_budget(desk, engine):
    hit = '<div class="body"><h2>Rain</h2><a href="https://a.test/rain">Rainfall in 2024</a></div>'
    engine.serve("/html", hit)
    desk.context.state(Budgets).calls.spent = 18
    for _ in range(2):
        text = desk.call("web_search", query="rain & snow").text
        assert "1. Rain\nhttps://a.test/rain\nRainfall in 2024" in text
    assert "q=rain+%26+snow" in engine.asked[0]
    assert [card.body for card in desk.cards] == ["rain & snow"]
    assert desk.call("web_fetch", url=engine.serve("/a", "x")).outcome == "refused"


def test_failed_search_says_so(desk, engine):
    assert "gave nothing" in desk.call("web_search", query="rain").text


def test_turn_downloads_through_a_redirect_after_two_cards(
    new_site, start_kernel, model, workspace
):
    first, second = new_site(), new_site()
    url = first.serve("/a.csv", status=302, location=second.serve("/b", "a\n1\n"))
    model.will(call("download_file", url=url), "Saved.")
    kernel = start_kernel(web_allow_hosts=f"{first.host},{second.host}")
    run = kernel.run("%agent get it", click=[f"Allow {first.host}", f"Allow {second.host}"])
    assert not run.error
    assert (workspace / "a.csv").read_text() == "a\n1\n"
    assert "Saved a.csv (4 bytes)" in model.last_message()


def test_a_footnote_mark_does_not_join_its_number(desk, site):
    url = site.serve("/", "<p>5<sup>1</sup></p>", content_type="text/html")
    assert "5<sup>1</sup>" in desk.call("web_fetch", url=url).text


def test_a_download_goes_into_a_named_folder(desk, site, workspace):
    (workspace / "downloads").mkdir()
    desk.call("download_file", url=site.serve("/a.csv", "1"), path="downloads")
    assert (workspace / "downloads/a.csv").read_text() == "1"
