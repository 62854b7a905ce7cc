"""SearXNG and Brave, as their documentation describes them. `urls` is what any search finds."""

from tests.support.openapi_double import OpenApiDouble, Reply, serves

_PAGE = 2


class _SearchDouble(OpenApiDouble):
    def __init__(self, urls=()):
        super().__init__()
        self.urls, self.settings = list(urls), self.connecting()

    def page(self, number):
        return [{"url": url, "title": "A page"} for url in self.urls[number * _PAGE :][:_PAGE]]


class SearxngDouble(_SearchDouble):
    SEARCH = "GET /search"

    def connecting(self):
        return {"searxng_url": self.url}

    def faults(self, request):
        if not request.query.get("q") or request.query.get("format") != "json":
            yield "it needs q and format=json"
        if int(request.query.get("pageno", 1)) < 1:
            yield "pages count from 1"

    @serves(SEARCH)
    def search(self, request):
        results = self.page(int(request.query.get("pageno", 1)) - 1)
        return {"query": request.query["q"], "results": results, "unresponsive_engines": []}


class BraveDouble(_SearchDouble):
    SEARCH = "GET /res/v1/web/search"

    def connecting(self):
        return {"brave_url": self.url, "brave_key": "not-a-real-key"}

    def faults(self, request):
        words = request.query.get("q", "")
        if not 0 < len(words) <= 400 or len(words.split()) > 50:
            yield "q has 1 to 400 characters, and at most 50 words"
        if not (
            1 <= int(request.query.get("count", 20)) <= 20 and 0 <= int(request.query.get("offset", 0)) <= 9
        ):
            yield "count is from 1 to 20, and offset from 0 to 9"

    def turn_away(self, request):
        wrong = request.headers.get("x-subscription-token") != "not-a-real-key"
        return wrong and Reply(
            422, {"type": "ErrorResponse", "error": {"code": "SUBSCRIPTION_TOKEN_INVALID"}}
        )

    @serves(SEARCH)
    def search(self, request):
        number = int(request.query.get("offset", 0))
        query = {"original": request.query["q"], "more_results_available": bool(self.page(number + 1))}
        return {"type": "search", "query": query} | (
            {"web": {"results": self.page(number)}} if self.urls else {}
        )
