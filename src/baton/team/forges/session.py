"""HTTP as a forge asks for it: one request at a time, conditional, and none while rate limited."""

import time
from collections import OrderedDict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import httpx

from baton.secrets import clip
from baton.team.forges.hosting import Hosting
from baton.team.forges.protocol import ForgeError

_TIMEOUT = 15
_ANSWERS_KEPT = 200


class ForgeSession:
    """`pause` is the least time between writes. Paths are relative to the repository."""

    def __init__(self, hosting: Hosting, headers: Mapping[str, str], pause: float = 0) -> None:
        self._kind, self._pause = hosting.kind, pause
        self._http = httpx.Client(
            base_url=f"{hosting.api}/repos/{hosting.repository}",
            headers={"Authorization": f"Bearer {hosting.token}", "User-Agent": "baton", **headers},
            timeout=_TIMEOUT,
            # Logs and renamed repositories redirect. httpx sends no other host the token.
            follow_redirects=True,
        )
        self._answers: OrderedDict[httpx.URL, httpx.Response] = OrderedDict()
        self._written_at = self._limited_until = 0.0
        self._limits_met = 0

    def close(self) -> None:
        self._http.close()

    def get(self, path: str, **query: str | int) -> httpx.Response:
        """An answer that has not changed is not sent again, and costs none of the rate limit."""
        request = self._http.build_request("GET", path, params=query or None)
        if kept := self._answers.get(request.url):
            request.headers["If-None-Match"] = kept.headers["etag"]
        response = self._send(request)
        if kept and response.status_code == 304:
            response = kept
        if "etag" in response.headers:
            self._answers[request.url] = response
            self._answers.move_to_end(request.url)
            if len(self._answers) > _ANSWERS_KEPT:
                self._answers.popitem(last=False)
        return response

    def forget(self, response: httpx.Response) -> None:
        """Have the next `get` of this answer ask for it whole."""
        self._answers.pop([*response.history, response][0].url, None)

    def post(self, url: str, body: Any) -> httpx.Response:
        """A POST that only reads."""
        return self._send(self._http.build_request("POST", url, json=body))

    def write(self, method: str, path: str, **body: Any) -> httpx.Response:
        time.sleep(max(0.0, self._written_at + self._pause - time.monotonic()))
        try:
            return self._send(self._http.build_request(method, path, json=body))
        finally:
            self._written_at = time.monotonic()

    @contextmanager
    def download(self, path: str) -> Iterator[Iterator[bytes]]:
        response = self._send(self._http.build_request("GET", path), stream=True)
        try:
            yield response.iter_bytes()
        except httpx.HTTPError as error:
            raise self._unreachable(error) from None
        finally:
            response.close()

    def _send(self, request: httpx.Request, *, stream: bool = False) -> httpx.Response:
        url, api = request.url, self._http.base_url
        # The address of a next page is the server's word, and must not lead the token away.
        if (url.scheme, url.netloc) != (api.scheme, api.netloc):
            raise ForgeError(f"{self._kind} pointed to another server, {url.host}")
        if (wait := self._limited_until - time.time()) > 0:
            raise ForgeError(f"{self._kind}'s rate limit has been reached", wait, 429)
        try:
            response = self._http.send(request, stream=stream)
            if response.is_error:
                response.read()
        except httpx.HTTPError as error:
            raise self._unreachable(error) from None
        if response.headers.get("x-ratelimit-remaining") == "0":
            self._limited_until = _seconds(response, "x-ratelimit-reset") + 1
        if response.is_error:
            raise self._refusal(response)
        self._limits_met = 0
        return response

    def _unreachable(self, error: httpx.HTTPError) -> ForgeError:
        if isinstance(error, httpx.TimeoutException):
            return ForgeError(f"{self._kind} did not answer in {_TIMEOUT} s", 0)
        return ForgeError(f"{self._kind} cannot be reached: {error}", 0)

    def _refusal(self, response: httpx.Response) -> ForgeError:
        code, said = response.status_code, response.reason_phrase
        with suppress(ValueError, KeyError, TypeError, AttributeError):
            body = response.json()
            said = "; ".join([body["message"], *map(_problem, body.get("errors") or [])])
        message = f"{self._kind} answered {code}: {clip(said, 500)}"
        asked = max(_seconds(response, "retry-after"), self._limited_until - time.time())
        if code == 429 or (code == 403 and (asked or "rate limit" in said.lower())):
            # With no time given, GitHub asks for a minute, and for longer each time after that.
            wait = asked or 60.0 * 2 ** min(self._limits_met, 6)
            self._limits_met, self._limited_until = self._limits_met + 1, time.time() + wait
            return ForgeError(message, wait, 429)
        # A pull request that "already exists" is found at the next try.
        passes = code >= 500 or "already exists" in said
        return ForgeError(message, asked if passes else None, code)


def _seconds(response: httpx.Response, header: str) -> float:
    value = response.headers.get(header, "")
    return float(value) if value.isdecimal() else 0.0


def _problem(error: Any) -> str:
    if isinstance(error, str):
        return error
    return str(error.get("message") or f"{error.get('field')} is {error.get('code')}")
