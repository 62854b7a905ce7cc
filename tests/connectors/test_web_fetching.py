"""The fetcher against a real server. Each name resolves, through a stand-in, to that server alone."""

import gzip
import socket
import ssl
import subprocess
from ipaddress import ip_address

import pytest

from prao import RetryLater, ToolError
from prao.addresses import BadAddress, is_public, pins
from prao.connectors.web import Fetcher, Validators, exchange
from tests.support.needs import program
from tests.support.web_site import Answer, WebSite


def loopback(host):
    return ["127.0.0.1"]


def fetcher(resolve=loopback, **settings):
    return Fetcher.of({"allow_private": ["shop.test"]} | settings, resolve)


@pytest.fixture
def site():
    with WebSite() as site:
        site.pages["/"] = "<title>Shop</title><nav>Home</nav><p>Hello</p>"
        yield site


@pytest.mark.parametrize("host", ["shop.test", "127.0.0.1", "[::ffff:127.0.0.1]"])
def test_a_private_address_is_not_contacted(site, host):
    with pytest.raises(ToolError, match=r"private address.*allow_private"):
        Fetcher.of({}, loopback).fetch(site.url("/", host))
    assert site.requests == []


@pytest.mark.parametrize("allowed", [True, ["Shop.Test"], ["127.0.0.1"], ["other.test", "127.0.0.0/8"]])
def test_a_private_address_can_be_allowed(site, allowed):
    page = fetcher(allow_private=allowed).fetch(site.url("/#top", "shop.test"))
    assert (page.url, page.title, page.text) == (site.url("/", "shop.test"), "Shop", "Hello")


@pytest.mark.parametrize("path", ["/", "/robots.txt"])
def test_each_redirect_is_checked_again(site, path):
    with WebSite() as inner:
        site.pages[path] = Answer(status=302, headers={"Location": inner.url("/", "inner.test")})
        with pytest.raises(ToolError, match=r"inner\.test is at a private address"):
            fetcher().fetch(site.url("/", "shop.test"))
        assert inner.requests == []


def test_the_request_goes_to_the_address_that_was_checked(site, monkeypatch):
    with WebSite() as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url())
        monkeypatch.setenv("NO_PROXY", "")
        [pin] = pins(site.url("/", "shop.test"), True, loopback)
        fetcher().fetch(site.url("/", "shop.test"))
    assert (pin.url, proxy.requests) == (site.url("/"), [])
    assert f"http://{site.requests[-1][1]['Host']}/" == site.url("/", "shop.test")


def test_the_certificate_is_checked_against_the_name(tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    making = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=shop.test -addext"
    files = ["subjectAltName=DNS:shop.test", "-keyout", key, "-out", certificate]
    subprocess.run([program("openssl"), *making.split(), *files], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    monkeypatch.setattr(exchange, "_trust", lambda: ssl.create_default_context(cafile=certificate))
    with WebSite(tls) as site:
        site.pages["/"] = "<p>Hello</p>"
        assert fetcher().fetch(site.url("/", "shop.test")).text == "Hello"
        with pytest.raises(ToolError, match="certificate"):
            fetcher(allow_private=True).fetch(site.url("/", "other.test"))


def test_which_addresses_are_public():
    """Only sorted: nothing is looked up or contacted."""
    private = (
        "10.0.0.1 172.16.0.1 192.168.0.1 100.64.0.1 169.254.0.1 0.0.0.0 224.0.0.1 192.0.0.100 ::1 fc00::1"
    )
    private += " fe80::1 fec0::1 ::ffff:10.0.0.1 64:ff9b::10.0.0.1 2002:a00:1:: ::10.0.0.1"
    public = "11.0.0.1 2a00::1 ::ffff:11.0.0.1 64:ff9b::11.0.0.1"
    assert [one for one in f"{private} {public}".split() if is_public(ip_address(one))] == public.split()


@pytest.mark.parametrize(
    "url", ["", "shop.test/a", "ftp://shop.test", "http://", "http://shop.test:99999", "http://a:b@shop.test"]
)
def test_what_is_no_web_address_is_refused(url):
    with pytest.raises(BadAddress):
        pins(url, True, loopback)


@pytest.mark.parametrize(("code", "kind"), [(socket.EAI_NONAME, BadAddress), (socket.EAI_AGAIN, RetryLater)])
def test_an_unknown_name_is_told_from_a_dns_outage(code, kind):
    def failing(host):
        raise socket.gaierror(code, "no answer")

    with pytest.raises(kind, match=r"shop\.test"):
        pins("http://shop.test", True, failing)


def test_robots_txt_is_read_once_and_binds_redirects_too(site):
    site.pages["/robots.txt"] = "\ufeffUser-agent: prao\nDisallow: /drafts\n\nUser-agent: *\nDisallow: /"
    site.pages["/old"] = Answer(status=301, headers={"Location": "drafts/1"})
    robot = fetcher()
    assert robot.fetch(site.url("/", "shop.test")).text == "Hello"
    with pytest.raises(ToolError, match="does not let robots read"):
        robot.fetch(site.url("/old", "shop.test"))
    assert site.paths == ["/robots.txt", "/", "/old"]


def test_nothing_is_read_while_robots_txt_is_down(site):
    site.pages["/robots.txt"] = Answer(status=503)
    with pytest.raises(RetryLater, match=r"robots\.txt answered 503"):
        fetcher().fetch(site.url("/", "shop.test"))
    assert site.paths == ["/robots.txt"]


@pytest.mark.parametrize("header", ["ETag", "Last-Modified"])
def test_an_unchanged_page_is_not_sent_again(site, header):
    site.pages["/"], url = Answer("<p>One</p>", headers={header: "1"}), site.url("/", "shop.test")
    _, known = fetcher().fetch_if_changed(url, Validators())
    assert fetcher().fetch_if_changed(url, known) == (None, known)
    site.pages["/"] = Answer("<p>Two</p>", headers={header: "2"})
    assert fetcher().fetch_if_changed(url, known)[0].text == "Two"


def packed(body):
    return Answer(body, headers={"Content-Encoding": "gzip"})


def test_a_compressed_page_is_unpacked(site):
    site.pages["/"] = packed(gzip.compress("<p>Café</p>".encode()))
    assert fetcher().fetch(site.url("/", "shop.test")).text == "Café"


@pytest.mark.parametrize(
    ("answer", "kind", "words"),
    [
        (Answer(status=404), ToolError, "no such page"),
        (Answer(status=403), ToolError, "needs a login"),
        (Answer(status=500), RetryLater, "try it later"),
        (Answer(status=302, headers={"Location": "/"}), ToolError, "redirects without end"),
        (Answer(status=302, headers={"Location": "http://[oops"}), ToolError, "damaged"),
        (Answer("x" * 2_000, trickle=True), ToolError, "over 1,000 bytes"),
        (packed(gzip.compress(b"x" * 100_000)), ToolError, "over 1,000 bytes"),
        (packed(gzip.compress(b"<p>Hello</p>")[:-8]), ToolError, "damaged"),
        (Answer("<p>Hel", headers={"Content-Length": "99"}), RetryLater, "could not be fetched"),
        (Answer(b"%PDF-1.7"), ToolError, "PDF"),
        (Answer("<div id=app></div><script>draw()</script>"), ToolError, "JavaScript"),
    ],
)
def test_each_failure_says_what_to_do(site, answer, kind, words):
    site.pages["/"] = answer
    with pytest.raises(kind, match=words):
        fetcher(max_page_bytes=1_000).fetch(site.url("/", "shop.test"))


def test_a_page_that_trickles_in_is_given_up(site):
    site.pages["/"] = Answer("<p>", trickle=True)
    with pytest.raises(RetryLater, match="took too long"):
        fetcher(fetch_timeout=0.3).fetch(site.url("/", "shop.test"))


def test_a_rate_limit_passes_on_how_long_to_wait(site):
    site.pages["/"] = Answer(status=429, headers={"Retry-After": "120"})
    with pytest.raises(RetryLater) as refusal:
        fetcher().fetch(site.url("/", "shop.test"))
    assert refusal.value.after == "120"


def test_any_agent_can_list_fetch_page(site, harness):
    step = f"{{id: page, tool: fetch_page, args: {{url: '{site.url()}'}}}}"
    playbook = f"playbook: {{steps: [{step}], output: '${{steps.page.result}}'}}"
    shop = harness(f"settings: {{allow_private: [127.0.0.1]}}\ntools: [fetch_page]\n{playbook}")
    run = shop.wait(shop.submit("shop").id)
    assert run.output == {"url": site.url(), "title": "Shop", "text": "Hello", "cut": False}
