"""From a request to its answer."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from grpc import StatusCode

from repository.access.grants import DeniedError, Right
from repository.api.backend import Backend
from repository.api.calls import CALLS, HISTORY
from repository.errors import DeadlineError, NotFoundError
from repository.server.failures import report_failure, status_of
from repository.server.metrics import CallObserver
from repository.server.web import openapi
from repository.server.web.api import Failure, answer_call, json_response
from repository.server.web.box import BOX_RESULTS_PATH, BOX_SCRIPT_PATH, Box
from repository.server.web.console.routes import CONSOLE_PATH, Console
from repository.server.web.guard import Guard
from repository.server.web.memento import MEMENTO_PATH, answer_memento
from repository.server.web.messages import HttpRequest, HttpResponse
from repository.server.web.query_counts import QueryCounts
from repository.server.web.rendering import Renderer
from repository.server.web.search_form import SearchForm
from repository.server.web.search_page import SearchPage
from repository.server.web.settings import WebSettings
from repository.server.web.tickets import Tickets

QUICK_SECONDS = 0.0015
"""While answers take less CPU time than this on average, another thread would cost more than it gains."""
INLINE_SECONDS = 0.02

_AVERAGED_REQUESTS = 32
_METHODS = "GET, HEAD, OPTIONS"
_ALWAYS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    # A result's site is not told the query, and no cache outlives a page's removal.
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
    "Server": "gateway-indexer",
}
_HTTP_STATUSES = {
    StatusCode.INVALID_ARGUMENT: 400,
    StatusCode.PERMISSION_DENIED: 403,
    StatusCode.NOT_FOUND: 404,
    StatusCode.UNAVAILABLE: 503,
    StatusCode.DEADLINE_EXCEEDED: 504,
}
_FAILURE_WORDS = {400: "bad_request", 403: "denied", 404: "not_found", 503: "busy", 504: "slow"}

Route = Callable[[HttpRequest], HttpResponse]


class _TooSlowError(Exception):
    pass


class Routes:
    """Any thread may use it."""

    def __init__(self, backend: Backend, settings: WebSettings, tickets: Tickets, observe: CallObserver) -> None:
        self._backend, self._settings, self._observe = backend, settings, observe
        self._client = backend.client.for_searchers()
        self._usual_seconds = 0.0
        self._guard = Guard(settings)
        self._renderer = renderer = Renderer(settings)
        counts = QueryCounts() if settings.counts_queries else None
        search, box = SearchPage(self._client, renderer, settings, counts), Box(self._client, renderer, counts)
        console = Console(backend, renderer, settings, tickets, counts)
        self._json: dict[str, Route] = {
            **{call.path: partial(answer_call, self._client, call) for call in CALLS},
            "/openapi.json": _fixed(json_response(openapi.description(renderer.title))),
            BOX_RESULTS_PATH: partial(self._box_results, box),
        }
        self._routes: dict[str, Route] = {
            "/": search.page,
            "/suggest": search.suggestions,
            "/opensearch.xml": search.opensearch,
            BOX_SCRIPT_PATH: _fixed(box.script),
            "/robots.txt": _fixed(HttpResponse(b"User-agent: *\nDisallow: /\n", "text/plain")),
            CONSOLE_PATH.rstrip("/"): _fixed(HttpResponse(b"", "text/plain", 303, {"Location": "console/"})),
            MEMENTO_PATH: partial(answer_memento, self._client, settings),
            **dict.fromkeys(console.paths, console.answer),
            **{path: _fixed(response) for path, response in renderer.static.items()},
            **self._json,
        }

    def answer_inline(self, request: HttpRequest) -> HttpResponse | None:
        """For the event loop's thread. None if the answer is likely to take long, or turns out to."""
        is_long = request.path.startswith((CONSOLE_PATH, MEMENTO_PATH, HISTORY.path)) or "as_of" in request.parameters
        if self._client.is_remote or is_long or self._usual_seconds > QUICK_SECONDS:
            return None
        request.inline_until = time.monotonic() + INLINE_SECONDS
        try:
            return self.answer(request)
        except _TooSlowError:
            request.inline_until = math.inf
            return None

    def answer(self, request: HttpRequest) -> HttpResponse:
        right: Right = "admin" if request.path.startswith(CONSOLE_PATH) else "search"
        code, started = StatusCode.OK, time.thread_time()
        try:
            response = self._guarded(request)
        except Exception as error:
            if isinstance(error, DeadlineError) and time.monotonic() >= request.inline_until:
                raise _TooSlowError from None
            code, response = self._failure(request, right, error)
        finally:
            self._usual_seconds += (time.thread_time() - started - self._usual_seconds) / _AVERAGED_REQUESTS
        if request.path not in self._renderer.static:
            self._observe(right, code.name, time.monotonic() - request.arrived)
        response.headers = _ALWAYS | response.headers
        if request.path in self._json:
            response.headers["Vary"] = "Origin"
            if reader := self._guard.reader(request, self._backend.audience):
                response.headers["Access-Control-Allow-Origin"] = reader
        return response

    def _guarded(self, request: HttpRequest) -> HttpResponse:
        audience = self._backend.audience
        self._guard.admit(request, audience)
        if not (route := self._routes.get(MEMENTO_PATH if request.path.startswith(MEMENTO_PATH) else request.path)):
            raise NotFoundError("there is nothing at this address")
        if request.method == "OPTIONS":
            return HttpResponse(b"", "text/plain", 204, {"Allow": _METHODS, "Access-Control-Allow-Headers": "*"})
        is_form = request.method == "POST" and request.path.startswith(CONSOLE_PATH)
        if request.method not in ("GET", "HEAD") and not is_form:
            return replace(json_response(Failure("UNIMPLEMENTED", "use GET"), 405), headers={"Allow": _METHODS})
        response = route(request)
        if not audience:
            self._guard.admit(request, self._backend.audience)
        return response

    def _box_results(self, box: Box, request: HttpRequest) -> HttpResponse:
        response = box.results(request)
        if self._guard.lets_own_sites_read(self._backend.audience) and box.is_on_own_site(request):
            return replace(response, headers={"Access-Control-Allow-Origin": request.headers["Origin"]})
        return response

    def _failure(self, request: HttpRequest, right: Right, error: Exception) -> tuple[StatusCode, HttpResponse]:
        # Anyone can be denied, as often as they like, and so could fill the log.
        code, message = status_of(error) if isinstance(error, DeniedError) else report_failure(right, error)
        status = _HTTP_STATUSES.get(code, 500)
        if status == 500:
            message = "the index could not be read: the server's log says why"  # The cause may name its files.
        if request.path in self._json or request.path.startswith(("/api/", MEMENTO_PATH)):
            return code, json_response(Failure(code.name, message), status)
        return code, self._renderer.render(
            "denied.html" if status == 403 else "search.html",
            status=status,
            root="../" * (request.path.count("/") - 1),
            form=SearchForm(request.parameters.get("q", "")),
            results=None,
            failure=_FAILURE_WORDS.get(status, "failed"),
            cause=message if status in (400, 403) else "",
        )


def _fixed(response: HttpResponse) -> Route:
    return lambda _: replace(response)
