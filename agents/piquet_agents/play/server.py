"""A session in the browser. It listens on the loopback address, and sends only what the player may see."""

import json
import threading
from collections.abc import Callable, Sequence
from dataclasses import asdict
from html import escape
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from piquet_agents.play.advice import ODDS_ASSUME, percent
from piquet_agents.play.prompts import SINKING
from piquet_agents.play.review import review
from piquet_agents.play.session import PERSON, Session
from piquet_agents.specs import best_agent
from piquet_env._support.checks import check_int
from piquet_env.actions import PASS
from piquet_env.cards import parse_cards
from piquet_env.errors import PiquetError
from piquet_env.render.page import page, worker_script
from piquet_env.render.replay import as_html, replay

LARGEST_BODY = 4096
_WORKER = "/worker.js"
_POLICY = (
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:; "
    "connect-src 'self'; worker-src 'self'; frame-ancestors 'none'"
)


class _Refused(Exception):
    def __init__(self, status: HTTPStatus, message: str):
        super().__init__(message)
        self.status = status


class Server(ThreadingHTTPServer):
    def __init__(self, session: Session, port: int = 0, flags: Sequence[str] = ()):
        try:
            super().__init__(("127.0.0.1", check_int("port", port, 0, 65535)), _Handler)
        except OSError as error:
            raise PiquetError(f"cannot listen on port {port} ({error.strerror}): choose another") from None
        self.session, self.lock, self._flags = session, threading.Lock(), flags
        self.on_new_game: Callable[[], None] = lambda: None
        self.hosts = [f"{name}:{self.server_port}" for name in ("127.0.0.1", "localhost")]
        self.url = f"http://{self.hosts[0]}/"

    @property
    def command(self) -> str:
        """With this port, so that the page that is open goes on too."""
        return self.session.command("--web", "--port", str(self.server_port), *self._flags)

    def state(self) -> dict[str, Any]:
        session, asked = self.session, self.session.view.asked
        return {
            "turn": session.turn,
            "asked": asked,
            "over": session.game.is_over(),
            "prompt": session.prompt,
            "scene": asdict(session.scene),
            "moments": [each._asdict() | {"scene": asdict(each.scene)} for each in session.narrator.moments],
            "lines": session.narrator.lines,
            "cards": [action for action in session.game.legal_actions() if action < PASS] if asked else [],
            "calls": session.calls,
            "options": [each._asdict() for each in session.options],
            "sinking": SINKING,
            "discards": session.discard_limits if asked == "discard" else None,
            "reviewable": session.config.players == 2,
            "warning": session.warning and f"Your move was taken. {session.warning}",
            "resume": self.command,
        }

    def advice(self) -> dict[str, Any]:
        with self.lock:  # but not while the adviser thinks, which would hold up a move
            session = self.session.frozen()
        if not session.view.asked:
            raise PiquetError("the game is over" if session.game.is_over() else "it is not your turn")
        advice = {"turn": session.turn, "agent": best_agent(session.config), "move": session.hint(), "odds": None}
        if odds := session.odds():
            percents = {card: percent(chance) for card, chance in odds.items()}
            advice |= {"odds": list(map(odds.get, range(32))), "percents": list(map(percents.get, range(32)))}
        return advice | {"assumes": ODDS_ASSUME}

    def review(self) -> str:
        """Of the last game that was finished, which the browser's history may still lead to."""
        session, record = self.session, self.session.last_finished
        if record is None:
            raise PiquetError("a game is reviewed when it is over")
        return as_html(replay(record, PERSON, session.names), review=review(record, PERSON, name="You"), back="/")

    def change(self, path: str, body: dict[str, Any]) -> None:
        # Each move names the turn that it answers, so a repeated one finds that turn gone.
        if body.get("turn") != self.session.turn:
            raise _Refused(HTTPStatus.CONFLICT, "that turn has been played")
        if path == "/new":
            self.session.new_game()
            self.on_new_game()
        elif "discard" in body:
            self.session.discard(parse_cards(body["discard"]))
        else:
            self.session.move(body.get("action"))  # type: ignore[arg-type]


class _Handler(BaseHTTPRequestHandler):
    server: Server
    server_version = "piquet"  # worker.js looks for it
    timeout = 10

    def log_message(self, *ignored: Any) -> None:
        pass

    def _send(self, status: HTTPStatus, content: str | dict[str, Any], kind: str = "html") -> None:
        if isinstance(content, dict) and status != HTTPStatus.OK and "text/html" in self.headers.get("Accept", ""):
            content = (
                f'<!doctype html><title>Piquet</title><p>{escape(content["error"])}<p><a href="/">To the table</a>'
            )
        body = (content if isinstance(content, str) else json.dumps(content)).encode()
        self.send_response(status)
        self.send_header(
            "Content-Type", f"text/{kind}; charset=utf-8" if isinstance(content, str) else "application/json"
        )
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
            return page("play", server.session.config, {})
        pages: dict[str, Callable[[], Any]] = {
            "/advice": server.advice,
            "/review": server.review,
            _WORKER: worker_script,
        }
        if route[1] not in ((*pages, "/state") if route[0] == "GET" else ("/move", "/new")):
            raise _Refused(HTTPStatus.NOT_FOUND, "there is no such page")
        if route[1] in pages:
            return pages[route[1]]()
        body = self._body() if self.command == "POST" else None
        with server.lock:
            if body is not None:
                server.change(route[1], body)
            return server.state()

    def do_GET(self) -> None:
        try:
            self._send(HTTPStatus.OK, self._answer(), "javascript" if self.path == _WORKER else "html")
        except _Refused as refusal:
            with self.server.lock:
                current = self.server.state() if refusal.status == HTTPStatus.CONFLICT else {}
            self._send(refusal.status, current | {"error": str(refusal)})
        except PiquetError as error:
            self._send(HTTPStatus.UNPROCESSABLE_ENTITY, {"error": f"{str(error)[0].upper()}{str(error)[1:]}."})
        except ConnectionError:
            pass  # the page was closed or reloaded
        except Exception as error:  # likely a user's agent's. Unanswered, the page would say that we stopped
            said = f"{type(error).__name__}: {error}. Stop the game, and go on with: {self.server.command}"
            self._send(HTTPStatus.INTERNAL_SERVER_ERROR, {"error": said})
            raise

    do_POST = do_GET
