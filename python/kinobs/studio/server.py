"""viser's server, for this computer's user alone."""

from collections.abc import Callable
from functools import partial
from http import HTTPStatus
from typing import Any
from unittest.mock import patch

import viser
import websockets.asyncio.server
from websockets.asyncio.server import ServerConnection
from websockets.http11 import Request, Response

from kinobs_codegen.errors import KinobsError

LOOPBACK = "127.0.0.1"
Answer = Callable[[ServerConnection, Request], Response | None]


class LocalServer(viser.ViserServer):
    """A browser lets any page open a websocket to loopback, so binding there does not keep other sites out."""

    def __init__(self, port: int, label: str) -> None:
        serve, screens = websockets.asyncio.server.serve, []

        def screened_serve(*arguments: Any, process_request: Answer, **keywords: Any) -> Any:
            screens.append(partial(_screen, process_request))
            return serve(*arguments, process_request=screens[-1], **keywords)

        with patch.object(websockets.asyncio.server, "serve", screened_serve):  # viser has no hook for requests
            super().__init__(LOOPBACK, port, label=label, verbose=False)
        if not screens:
            self.stop()
            raise KinobsError(f"viser {viser.__version__} cannot be closed to other web pages; install viser 1.1")

    def request_share_url(self, verbose: bool = True) -> None:
        """viser would open a tunnel to the internet."""


def _screen(answer: Answer, connection: ServerConnection, request: Request) -> Response | None:
    host = ",".join(request.headers.get_all("Host"))
    is_local = host.partition(":")[0] in (LOOPBACK, "localhost")  # a site can point a name of its own at loopback
    if not is_local or request.headers.get_all("Origin") not in ([], [f"http://{host}"]):
        return connection.respond(HTTPStatus.FORBIDDEN, "The studio answers only its own page.\n")
    response = answer(connection, request)
    if response:
        response.headers["Content-Security-Policy"] = "frame-ancestors 'none'"
    return response
