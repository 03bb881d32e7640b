"""Refuses every request that does not come from the page itself, or from its address typed into the browser.

Listening on the loopback address keeps other machines out, but not other sites: any page that is open in the same
browser can send requests there. Its `Origin` or `Sec-Fetch-Site` header gives it away, and if it has pointed a name of
its own at this machine (DNS rebinding), its `Host` does.
"""

from __future__ import annotations

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_POLICY = "default-src 'self' 'unsafe-inline' data:; connect-src 'self'; frame-ancestors 'none'"
"""The browser then loads nothing from elsewhere, and lets no other site frame the page."""


class OwnPageOnly:
    def __init__(self, app: ASGIApp, port: int) -> None:
        self._app = app
        self._hosts = {name + (f":{port}" if port != 80 else "") for name in ("127.0.0.1", "localhost")}

    def _allows(self, headers: Headers) -> bool:
        host = headers.get("host")
        return (
            host in self._hosts
            and headers.get("origin") in (None, f"http://{host}")
            and headers.get("sec-fetch-site") in (None, "none", "same-origin")
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["content-security-policy"] = _POLICY
            await send(message)

        if scope["type"] == "lifespan" or self._allows(Headers(scope=scope)):
            await self._app(scope, receive, send_with_policy)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        else:
            refusal = "twinlang play answers only its own page. Type the address that it printed into the browser."
            await PlainTextResponse(refusal, 403)(scope, receive, send)
