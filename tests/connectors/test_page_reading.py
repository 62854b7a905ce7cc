"""The main text of pages, and the entries of feeds."""

import pytest

from prao import ToolError
from prao.connectors.web import Entry, read_page

URL = "https://shop.test/news/"


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<header>Menu</header><main><h1>Plans</h1>A<br>B</main><p>Legal</p>", "# Plans\nA\nB"),
        ("<nav>Menu</nav>Hi <b>you</b><div class='cookie-banner'>OK?</div><footer>2026</footer>", "Hi you"),
        ("<body class=sidebar><div class=menu><h1>Lunch</h1></div><div class=menu>Home</div>", "# Lunch"),
        ("<article><header><h3>Pro</h3></header><footer>$9</footer></article>", "### Pro\n$9"),
        ("<p>A<!-- b --><script>c</script><i hidden>d</i><i style='display: none'>e</i>F</p>", "AF"),
        ("<p><s>$39</s> <span>$</span>29<sup>99</sup>, or $5<sup>1</sup></p>", "$29.99, or $5 1"),
        ("<ul><li>One<li><p>Two</p></ul><pre>a\nb</pre>", "- One\n- Two\na\nb"),
        ("<table><tr><th><th><h3>Pro</h3><tr><td><p>SSO<td><img alt=Yes></table>", "| Pro\nSSO | Yes"),
        ("<table><tr><td><h1>Old</h1><p>Style</td></tr></table>", "# Old\nStyle"),
        ("<div>" * 1_000 + "Deep", "Deep"),
    ],
    ids=lambda value: value[:20],
)
def test_the_main_text_is_kept_line_by_line(html, text):
    assert read_page(html.encode(), URL).text == text


@pytest.mark.parametrize(
    ("raw", "content_type"),
    [
        ("<p>Café 5 €".encode(), "text/html"),
        ("<p>Café 5 €".encode("utf-16"), "text/html; charset=utf-8"),
        ("<p>Café 5 €".encode("cp1252"), "text/html; charset=ISO-8859-1"),
        ("<meta charset=iso-8859-15><p>Café 5 €".encode("iso-8859-15"), ""),
        ("<p>Café 5 €".encode(), "text/html; charset=nonsense"),
        ("Café 5 €\r\n".encode(), "text/plain"),
    ],
)
def test_every_encoding_gives_the_same_text(raw, content_type):
    assert read_page(raw, URL, content_type).text == "Café 5 €"


@pytest.mark.parametrize(
    "feed",
    [
        '<?xml version="1.0" encoding="ISO-8859-1"?><rss version="2.0"><channel><title>News</title><item>'
        '<guid isPermaLink="false">a1</guid><title>Café &amp; tea</title><link>tea</link>'
        "<description>&lt;p&gt;Now &lt;b&gt;hot&lt;/b&gt;</description></item></channel></rss>",
        '<?xml version="1.0" encoding="ISO-8859-1"?><feed xmlns="http://www.w3.org/2005/Atom"><title>News'
        '</title><entry><id>a1</id><title>Café &amp; tea</title><link href="tea"/>'
        "<content>Now hot</content></entry></feed>",
    ],
    ids=["rss", "atom"],
)
def test_a_feed_is_known_by_its_content(feed):
    page = read_page(feed.encode("latin-1"), URL, "text/html")
    assert (page.title, page.entries) == ("News", [Entry("a1", "Café & tea", f"{URL}tea", "Now hot")])


@pytest.mark.parametrize(
    ("raw", "words"), [(b"", "no text"), (b"<rss><chan", "damaged feed"), (b"\x89PNG", "picture")]
)
def test_what_cannot_be_read_is_an_error(raw, words):
    with pytest.raises(ToolError, match=words):
        read_page(raw, URL)
