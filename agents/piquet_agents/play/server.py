"""A session in the browser. It listens on the loopback address, and sends only what the player may see."""

import json
import threading
from dataclasses import asdict
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from piquet_agents.play.session import Session
from piquet_env.actions import PASS
from piquet_env.cards import parse_cards
from piquet_env.errors import PiquetError, whole
from piquet_env.render.page import page

LARGEST_BODY = 4096
_POLICY = (
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:; "
    "connect-src 'self'; frame-ancestors 'none'"
)


class _Refused(Exception):
    def __init__(self, status: HTTPStatus, message: str):
        super().__init__(message)
        self.status = status


class Server(ThreadingHTTPServer):
    def __init__(self, session: Session, port: int = 0):
        try:
            super().__init__(("127.0.0.1", whole("port", port, 0, 65535)), _Handler)
        except OSError as error:
            raise PiquetError(f"cannot listen on port {port} ({error.strerror}): choose another") from None
        self.session, self.lock = session, threading.Lock()
        self.hosts = [f"{name}:{self.server_port}" for name in ("127.0.0.1", "localhost")]
        self.url = f"http://{self.hosts[0]}/"

    def state(self) -> dict[str, Any]:
        session, asked = self.session, self.session.view.asked
        return {
            "turn": session.turn,
            "asked": asked,
            "scene": asdict(session.scene),
            "lines": session.narrator.lines,
            "cards": [action for action in session.game.legal_actions() if action < PASS],
            "calls": session.calls,
            "discards": session.discard_limits if asked == "discard" else None,
        }

    def advice(self) -> dict[str, Any]:
        session = self.session
        if session.game.is_over():
            raise PiquetError("the game is over")
        odds = session.odds()
        by_card = odds and [round(odds[card], 3) if card in odds else None for card in range(32)]
        return {"turn": session.turn, "agent": session.names[1], "move": session.hint(), "odds": by_card}

    def change(self, path: str, body: dict[str, Any]) -> None:
        # Each move names the turn that it answers, so a repeated one finds that turn gone.
        if body.get("turn") != self.session.turn:
            raise _Refused(HTTPStatus.CONFLICT, "that turn has been played")
        if path == "/new":
            self.session.new_game()
        elif "discard" in body:
            self.session.discard(parse_cards(body["discard"]))
        else:
            self.session.move(body.get("action"))  # type: ignore[arg-type]


class _Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 10

    def log_message(self, *ignored: Any) -> None:
        pass

    def _send(self, status: HTTPStatus, content: str | dict[str, Any]) -> None:
        body = (content if isinstance(content, str) else json.dumps(content)).encode()
        self.send_response(status)
        self.send_header("Content-Type", "text/html; charset=utf-8" if isinstance(content, str) else "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        self.send_header("Content-Security-Policy", _POLICY)
        self.send_header("X-Content-Type-Options", "nosniff")
        self.end_headers()
        self.wfile.write(body)

    def _check_source(self) -> None:
        if self.headers.get("Host") not in self.server.hosts:
            raise _Refused(HTTPStatus.FORBIDDEN, f"foreign Host: open {self.server.url}")
        if self.headers.get("Origin") not in (None, *(f"http://{host}" for host in self.server.hosts)):
            raise _Refused(HTTPStatus.FORBIDDEN, f"foreign Origin: open {self.server.url}")

    def _body(self) -> dict[str, Any]:
        length = self.headers.get("Content-Length", "")
        if not length.isdecimal():
            raise _Refused(HTTPStatus.LENGTH_REQUIRED, "a move needs a Content-Length")
        if len(length) > 9 or int(length) > LARGEST_BODY:
            raise _Refused(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"a body may be {LARGEST_BODY} bytes at most")
        try:
            body = json.loads(self.rfile.read(int(length)))
        except (ValueError, RecursionError):
            body = None
        if not isinstance(body, dict):
            raise _Refused(HTTPStatus.BAD_REQUEST, "a move is a JSON object")
        return body

    def _answer(self) -> str | dict[str, Any]:
        self._check_source()
        server, route = self.server, (self.command, self.path.partition("?")[0])
        if route == ("GET", "/"):
            return page("play")
        if route not in (("GET", "/state"), ("GET", "/advice"), ("POST", "/move"), ("POST", "/new")):
            raise _Refused(HTTPStatus.NOT_FOUND, "there is no such page")
        body = self._body() if self.command == "POST" else None
        with server.lock:
            if body is not None:
                server.change(route[1], body)
            return server.advice() if route[1] == "/advice" else server.state()

    def do_GET(self) -> None:
        try:
            self._send(HTTPStatus.OK, self._answer())
        except _Refused as refusal:
            with self.server.lock:
                current = self.server.state() if refusal.status == HTTPStatus.CONFLICT else {}
            self._send(refusal.status, current | {"error": str(refusal)})
        except PiquetError as error:
            self._send(HTTPStatus.UNPROCESSABLE_ENTITY, {"error": f"{str(error)[0].upper()}{str(error)[1:]}."})
        except ConnectionError:
            pass  # the page was closed or reloaded

    do_POST = do_GET
