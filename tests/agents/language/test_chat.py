"""`llm`, against a stand-in server on the loopback address."""

import json
import re
import shutil
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from helpers import FIXTURES
from piquet_agents import arena, load
from piquet_agents.language.replies import Reply, ReplyCache
from piquet_agents.play.session import Session
from piquet_env import BatchEnv, PiquetError, read_records

KEY = "made-up-key-for-the-tests"


def sensible(messages):
    position = messages[0]["content"].split("You are playing this game.")[1]
    choice = re.search(r"Your choices: ([^,.]*)", position) or re.search(r"Your hand: (\w+)", position)
    return f"</script><b>hm</b>\nAnswer: {choice[1]}"


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *ignored):
        pass

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        given = self.server.answer(request["messages"])
        status, body = given, {"error": {"message": f"no good: {self.headers['Authorization']}"}}
        if not isinstance(given, int):
            words, ending = given if isinstance(given, tuple) else (given, "stop")
            choice = {"index": 0, "message": {"role": "assistant", "content": words}, "finish_reason": ending}
            status, body = 200, {"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 7}}
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


@pytest.fixture
def server(monkeypatch, tmp_path):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("PIQUET_CACHE_DIR", str(tmp_path / "cache"))
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.answer = [], sensible
        server.spec = f"llm:model=stand:in,url=http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def counts(server, deals=2, more="", **named):
    return arena([server.spec + more, "heuristic"], deals, pack="tiny", **named).report()["agents"][0]["counts"]


def test_it_plays_and_the_report_counts_its_tokens_and_a_second_run_pays_nothing(server, piquet):
    first = counts(server, more=",transcripts=said.jsonl")
    paid = len(server.requests)
    assert (first["moves"], first["prompt_tokens"], first["reply_tokens"]) == (paid, 100 * paid, 7 * paid)
    assert (first["asked_again_share"], first["random_share"], server.requests[0]["model"]) == (0, 0, "stand:in")
    assert Path("cache/replies.sqlite").exists()
    assert len(Path("said.jsonl").read_text().splitlines()) == paid
    assert "100.0% of its replies were from the cache" in piquet(
        "arena", server.spec, "heuristic", "--deals=2", "--pack=tiny"
    )
    assert len(server.requests) == paid


@pytest.mark.slow
@pytest.mark.parametrize(
    "bad", ["", None, "Answer: AS", ("Answer: 9C", "length"), "AS KS " * 200_000], ids=lambda each: str(each)[:12]
)
def test_a_bad_reply_is_asked_for_again_twice_with_the_reason_and_then_the_move_is_random(server, bad):
    server.answer = lambda messages: bad
    found = counts(server, 1)
    assert (found["replies"], found["asked_again_share"], found["random_share"]) == (3 * found["moves"], 1, 1)
    assert max(len(json.dumps(each)) for each in server.requests) < 12_000
    server.answer = lambda messages: (
        sensible(messages) if re.match("Not taken|Your reply", messages[-1]["content"]) else bad
    )
    found = counts(server, 1, ",cache=false")
    assert (found["replies"], found["asked_again_share"], found["random_share"]) == (2 * found["moves"], 1, 0)


def test_a_rate_limit_is_waited_out(server):
    server.answer = lambda messages: 429 if len(server.requests) % 2 else sensible(messages)
    assert counts(server, 1, ",concurrency=1")["random_share"] == 0


def test_games_are_asked_about_together_up_to_the_limit(server):
    together, lock, now, most = threading.Barrier(3, timeout=60), threading.Lock(), [], []

    def answer(messages):
        with lock:
            now.append(1)
            most.append(len(now))
        together.wait()
        with lock:
            now.pop()
        return sensible(messages)

    server.answer, step = answer, BatchEnv(9).reset()
    load(f"{server.spec},concurrency=3").act(step.observation, step.action_mask)
    assert max(most) == 3


@pytest.mark.parametrize(("status", "said"), [(401, "refused the key"), (500, "failed")])
def test_a_server_that_fails_stops_the_run_in_one_line_and_what_was_played_is_kept(server, piquet, status, said):
    words = (
        "arena",
        f"{server.spec},concurrency=1,transcripts=t.jsonl",
        "heuristic",
        "--deals=6",
        "--pack=tiny",
        "--record=g.jsonl",
    )
    server.answer = lambda messages: status if len(server.requests) > 20 else sensible(messages)
    line = piquet(*words, fails=True)
    assert said in line
    assert 0 < len(list(read_records("g.jsonl"))) < 12
    server.answer, server.requests = sensible, []
    found = piquet(*words, "--json")["agents"][0]["counts"]
    assert (found["cached"], len(server.requests), len(list(read_records("g.jsonl")))) == (20, found["moves"] - 20, 12)
    assert not any(
        KEY.encode() in each for each in (line.encode(), *(path.read_bytes() for path in Path().rglob("*.*")))
    )


def test_a_server_that_is_down_or_an_unsafe_spec_is_refused(piquet, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        here = f"127.0.0.1:{closed.getsockname()[1]}"
        for settings, said in [
            (f"model=m,url=http://{here}/v1", "Connection error"),
            ("model=m", "needs its server's address"),
            (f"url=http://{here}/v1", "needs its model"),
            (f"model=m,url=http://me:secret@{here}/v1", "no secret"),
        ]:
            assert said in piquet("arena", f"llm:{settings}", "random", "--deals=1", fails=True)


def test_a_saved_game_cannot_send_the_key_anywhere(server):
    Session.start(server.spec, 1, "game.jsonl", pack="tiny")
    with pytest.raises(PiquetError, match="name that agent again"):
        Session.resume("game.jsonl")


def test_its_words_are_in_the_pages_as_text_and_hidden_from_the_other_side(server, piquet):
    counts(server, 1, record="g.jsonl")
    assert "wrote: </script><b>hm</b> Answer:" in piquet("replay", "g.jsonl")
    assert "wrote:" not in piquet("replay", "g.jsonl", "--side", "heuristic")
    for command in ("replay", "review"):
        piquet(command, "g.jsonl", "--html", "page.html")
        page = Path("page.html").read_text("utf-8")
        assert (r"\u003cb>hm" in page, "<b>hm" in page) == (True, False)


def test_a_stored_cache_opens_and_another_file_is_left_alone():
    shutil.copy(FIXTURES / "replies-1.sqlite", "kept")
    assert ReplyCache(Path("kept")).get(["a request"]) == Reply("Answer: AS", False, 700, 4)
    Path("notes").write_text("my notes " * 100)
    with pytest.raises(PiquetError, match="cannot use"):
        ReplyCache(Path("notes"))
    assert Path("notes").read_text() == "my notes " * 100
