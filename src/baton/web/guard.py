"""What every request must pass, and the headers that every response carries."""

import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from baton.web.access import Access
from baton.web.wire import refusal

# Any port, so that an SSH tunnel may choose its own. A rebound DNS name is still refused.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)
_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    # With these, the browser itself refuses to parse any string as markup.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """The page's files are the same for everyone. All that is about runs is under /api/."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        private = scope["path"].startswith("/api")

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                caching = {"Cache-Control": "no-store" if private else "no-cache"}
                MutableHeaders(scope=message).update(_HEADERS | caching)
            await send(message)

        app = self._refusal(Headers(scope=scope), private=private) or self._app
        await app(scope, receive, send_with_headers)

    def _refusal(self, headers: Headers, *, private: bool) -> Response | None:
        host = headers.get("host", "")
        if not _LOOPBACK.fullmatch(host):
            return refusal(403, "The dashboard answers only as 127.0.0.1 or localhost.")
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return refusal(403, "The dashboard takes no requests from other sites' pages.")
        if private and not self._access.admits(headers.get("authorization", "")):
            advice = "Send `Authorization: Bearer TOKEN`. The link that `baton ui` prints has it."
            return refusal(401, advice, {"WWW-Authenticate": "Bearer"})
        return None
