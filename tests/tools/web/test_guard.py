"""The address guard, with a resolver and a transport that open no socket."""

from types import SimpleNamespace

import httpx
import pytest

from jupyter_agent.tools.web.network import Network

PUBLIC, OTHER = "93.184.216.34", "93.184.216.35"
PRIVATE = [
    "127.0.0.1", "10.1.2.3", "172.16.0.9", "192.168.1.1", "169.254.1.1", "100.64.0.1", "0.0.0.0",
    "224.0.0.1", "::1", "::", "fe80::1", "fd00::1", "fec0::1", "::ffff:10.0.0.1", "64:ff9b::a00:1",
    "2002:a00:1::", "::10.0.0.1",
]  # fmt: skip


@pytest.fixture(autouse=True)
def fake(desk):
    fake = SimpleNamespace(names={}, redirects={}, requests=[], lookups=[], proxies=[], down=())

    def resolve(host, port):
        fake.lookups.append(host)
        return list(fake.names.get(host, [PUBLIC]))

    def respond(request):
        fake.requests.append(request)
        fake.names["rebinds.test"] = ["10.0.0.1"]
        if request.url.host in fake.down:
            raise httpx.ConnectError("no route")
        location = fake.redirects.get(request.headers["host"] + request.url.path)
        return (
            httpx.Response(302, headers={"location": location})
            if location
            else httpx.Response(200, text="hello")
        )

    def transport(proxy):
        fake.proxies.append(proxy)
        return httpx.MockTransport(respond)

    network = desk.context.state(Network)
    network.resolve, network.transport = resolve, transport
    return fake


@pytest.mark.parametrize("address", PRIVATE)
def test_private_address_is_refused_as_a_literal_by_name_and_after_a_redirect(desk, fake, address):
    literal = f"http://[{address}]/a" if ":" in address else f"http://{address}/a"
    fake.names["inner.test"] = [PUBLIC, address]
    fake.redirects = {"a.test/1": literal, "a.test/2": "http://inner.test/a"}
    for url in (literal, "http://inner.test/a", "http://a.test/1", "http://a.test/2"):
        for tool in ("web_fetch", "download_file"):
            assert "web_allow_hosts" in desk.call(tool, url=url).text
    assert {request.headers["host"] for request in fake.requests} == {"a.test"}


def test_connection_goes_to_the_checked_address_and_each_hop_is_checked_again(desk, fake):
    fake.redirects["rebinds.test/"] = "/again"
    assert "private" in desk.call("web_fetch", url="https://rebinds.test/").text
    [request] = fake.requests
    assert (request.url.host, request.extensions["sni_hostname"]) == (PUBLIC, "rebinds.test")


def test_next_address_is_tried_when_one_is_down(desk, fake):
    fake.names["a.test"], fake.down = [OTHER, PUBLIC], [OTHER]
    assert "hello" in desk.call("web_fetch", url="http://a.test/").text


def test_allowed_host_is_matched_whole_and_by_port(desk, fake):
    fake.names = {name: ["10.0.0.1"] for name in ("wiki.test", "x.wiki.test", "db.test")}
    desk.set(web_allow_hosts=("Wiki.test", "db.test:8080"))
    hosts = ("wiki.test:81", "db.test:8080", "db.test", "x.wiki.test")
    outcomes = [desk.call("web_fetch", url=f"http://{host}/").outcome for host in hosts]
    assert outcomes == ["ok", "ok", "error", "error"]


def test_new_host_asks_once_with_the_whole_url_before_any_look_up(desk, fake):
    url = "https://a.test/p?" + "q" * 500
    desk.answers = ["deny"]
    assert desk.call("web_fetch", url=url).outcome == "denied"
    assert (desk.cards[0].body, fake.lookups) == (url, [])
    desk.call("web_fetch", url=url)
    desk.call("web_fetch", url="http://A.test/other")
    assert (len(desk.cards), len(fake.requests)) == (2, 2)


def test_redirect_to_another_host_asks_again(desk, fake):
    fake.redirects["a.test/"] = "https://xn--bcher-kva.test/x?y=1"
    desk.answers = ["grant", "deny"]
    assert desk.call("web_fetch", url="https://a.test/").outcome == "denied"
    assert (desk.cards[1].body, fake.lookups) == ("https://xn--bcher-kva.test/x?y=1", ["a.test"])


def test_redirects_between_hosts_end(desk, fake):
    fake.redirects = {"a.test/": "http://b.test/", "b.test/": "http://a.test/"}
    assert "redirects more than 8 times" in desk.call("web_fetch", url="http://a.test/").text
    assert "hello" in desk.call("web_fetch", url="http://a.test/x").text


@pytest.mark.parametrize(
    "url",
    [
        "file:///a.txt",
        "ftp://a.test/",
        "census data",
        "http://",
        "http://u:p@a.test/",
        "http://a.test:99999/",
        "http://a.test:0/",
        "http://x.localhost/",
    ],
)
def test_what_is_not_a_plain_web_address_is_not_sent(desk, fake, url):
    fake.redirects["a.test/go"] = url if "://" in url and url != "http://" else "ftp://a.test/"
    assert desk.call("web_fetch", url=url).outcome in ("error", "refused")
    assert not (fake.requests or desk.cards)
    assert desk.call("web_fetch", url="http://a.test/go").outcome in ("error", "refused")
    assert len(fake.requests) == 1


def test_secret_is_not_sent_in_an_address(desk, fake):
    desk.context.secrets.add(["planted-secret"])
    assert desk.call("web_fetch", url="http://a.test/?k=planted-secret").outcome == "refused"


def test_proxy_is_used_and_the_name_is_still_checked(desk, fake, monkeypatch):
    monkeypatch.setenv("https_proxy", "proxy.test:3128")
    fake.names["inner.test"] = ["10.0.0.1"]
    assert "private" in desk.call("web_fetch", url="https://inner.test/").text
    assert "hello" in desk.call("web_fetch", url="https://a.test/").text
    assert (fake.proxies, fake.requests[0].url.host) == (["http://proxy.test:3128"], "a.test")


def test_budget_is_twenty_calls_until_clear_and_downloads_have_their_own(desk, fake):
    fake.redirects["a.test/"] = "http://b.test/"
    outcomes = [desk.call("web_fetch", url="http://a.test/").outcome for _ in range(21)]
    assert outcomes == ["ok"] * 20 + ["refused"]
    assert desk.call("download_file", url="http://a.test/a.txt").outcome == "ok"
    desk.context.clear()
    assert desk.call("web_fetch", url="http://a.test/").outcome == "ok"
