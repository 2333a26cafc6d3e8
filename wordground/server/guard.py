"""Who may speak to the server. Any web page can send to loopback, so being local is not enough."""

import secrets
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_UPLOAD, MAX_JSON = 400_000_000, 100_000  # bytes
HEADERS = {
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'; form-action 'none'",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ip_address(host or "").is_loopback
    except ValueError:
        return False


class Guard:
    """With no token, only a request that names this machine is served, which stops DNS rebinding."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self.app, self.token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *((a.encode(), b.encode()) for a, b in HEADERS.items())]
            await send(message)

        handler = self._turned_away(Request(scope)) if scope["type"] == "http" else None
        await (handler or self.app)(scope, receive, with_headers)

    def _turned_away(self, request: Request) -> Response | None:
        headers, host = request.headers, request.headers.get("host", "")
        if self.token is None and not is_loopback(_name_in(host)):
            return refusal(403, "the Host is not this machine. Use localhost, or start the server with --host.")
        is_foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site") and request.scope["path"] != "/"
        if is_foreign or headers.get("origin", f"http://{host}") not in (f"http://{host}", f"https://{host}"):
            return refusal(403, "requests from another site's page are refused.")
        if self.token:
            cookie = f"wordground-{request.scope['server'][1]}"  # servers on other ports share a browser's cookies
            if request.scope["path"] == "/" and self._is_token(request.query_params.get("token", "")):
                response = RedirectResponse("/", 303)
                response.set_cookie(cookie, self.token, httponly=True, samesite="lax")
                return response
            if not any(
                map(
                    self._is_token,
                    (headers.get("authorization", "").removeprefix("Bearer "), request.cookies.get(cookie, "")),
                )
            ):
                return refusal(401, "this needs the token that the server printed. Send Authorization: Bearer TOKEN.")
        if "transfer-encoding" in headers:
            return refusal(411, "send the body with a Content-Length.")
        if int(headers.get("content-length", 0)) > (
            most := MAX_UPLOAD if request.scope["path"] == "/frames" else MAX_JSON
        ):
            return refusal(413, f"the body is over the limit of {most:,} bytes.")
        return None

    def _is_token(self, given: str) -> bool:
        return secrets.compare_digest(given.encode(), (self.token or "").encode())


def refusal(status: int, cause: str) -> Response:
    return JSONResponse({"error": cause.encode(errors="replace").decode()}, status)


def _name_in(host: str) -> str | None:
    try:
        return None if "@" in host else urlsplit(f"//{host}").hostname
    except ValueError:
        return None
