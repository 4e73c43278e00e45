import http.client
import json
import re
import shutil
import threading
from pathlib import Path

import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from helpers import finished, view
from piquet_agents.play.server import Server
from piquet_agents.play.session import Session
from piquet_env import Record, State, card_name, parse_cards

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture
def server():
    with Server(Session.start("heuristic", seed=1)) as serving:
        threading.Thread(target=serving.serve_forever, daemon=True).start()
        yield serving
        serving.shutdown()


@pytest.fixture
def page():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        pytest.skip("there is no Chromium on the PATH")
    with sync_playwright() as playwright:
        tab, errors = playwright.chromium.launch(executable_path=path, args=QUIET).new_page(), []
        tab.on("pageerror", lambda error: errors.append(error))
        tab.on("request", lambda request: re.match("http://127|data:|file:", request.url) or errors.append(request))
        yield tab
        assert errors == []


def ask(server, path, body=None, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", server.server_port)
    connection.request("GET" if body is None else "POST", path, body and json.dumps(body), headers)
    response = connection.getresponse()
    return response.status, json.loads(response.read())


def test_a_whole_game_in_chromium_by_mouse_and_keyboard(server, page):
    def settle():
        expect(page.locator("body")).to_have_attribute("aria-busy", "false", timeout=120_000)

    session = server.session
    page.goto(server.url)
    settle()
    expect(page.locator("#hint")).to_contain_text("would choose: discard", timeout=120_000)
    expect(page.locator("#odds tr")).to_have_count(5)
    first, second = session.view.hand[:2]
    page.click(f'#own button[data-card="{first}"]', position={"x": 8, "y": 20})
    page.keyboard.type(card_name(second).lower())
    page.keyboard.press("Enter")
    settle()
    assert session.view.discards == (first, second)
    log = page.inner_text("#log")
    page.reload()
    settle()
    assert page.inner_text("#log") == log
    while not session.game.is_over():
        turn = session.turn
        if session.calls:
            page.dblclick("#controls button")
        elif turn % 2:
            page.click("#own button:not(.barred)", position={"x": 8, "y": 20})
        else:
            page.keyboard.press("ArrowRight")
            page.keyboard.press("Space")
        settle()
        assert session.turn == turn + 1
    expect(page.locator("#status")).to_contain_text(f"Settlement: You {session.game.returns()[0]:+g}")
    page.set_viewport_size({"width": 360, "height": 700})
    page.click("#again")
    expect(page.locator("#own button")).to_have_count(12)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_the_page_is_never_sent_a_hidden_card(server):
    game = server.session.game
    while not game.is_over():
        state, advice = ask(server, "/state")[1], ask(server, "/advice")[1]
        scene = state["scene"]
        shown = [card for place in scene["places"] for card in place["cards"] + place["discards"]]
        shown += scene["stock_cards"] + state["cards"] + [card for _, card in scene["trick"] + scene["last_trick"]]
        named = parse_cards(list(set(re.findall(r"\b[789TJQKA][CDHS]\b", json.dumps([state, advice])))))
        assert set(view(game, 0).hand) <= set(shown)
        assert not set(shown + named) & set(view(game, 0).unseen)
        assert ask(server, "/move", {"turn": state["turn"], "action": game.legal_actions()[-1]})[0] == 200


def test_the_server_refuses_what_its_page_would_not_send(server):
    game, turn = server.session.game, server.session.turn
    move = {"turn": turn, "action": game.legal_actions()[0]}
    assert server.server_address[0] == "127.0.0.1"
    assert ask(server, "/state", Host="example.invalid")[0] == 403
    assert ask(server, "/move", move, Origin="http://example.invalid")[0] == 403
    assert ask(server, "/move", move | {"padding": "x" * 5000})[0] == 413
    assert ask(server, "/move", [1])[0] == 400
    for wrong in ({"action": 0}, {"action": "x"}, {"action": 10**30}, {"discard": 5}, {"discard": [1, 1]}, {}):
        assert ask(server, "/move", {"turn": turn} | wrong)[0] == 422
    assert game.history == []
    assert [ask(server, "/move", move)[0] for _ in range(2)] == [200, 409]


def test_a_replay_is_text_a_gif_and_a_page_that_steps(piquet, page):
    game, name = finished(State(1), 1, "heuristic"), "</script><b>x"
    Path("game.jsonl").write_text(Record.of(game, agents=[name, "other"]).to_json())
    assert f"{name} scores" in piquet("replay", "game.jsonl")
    piquet("replay", "game.jsonl", "--gif", "game.gif", "--html", "game.html")
    assert Image.open("game.gif").n_frames > 24
    page.goto(Path("game.html").absolute().as_uri())
    expect(page.locator("#own .card")).to_have_count(12)
    page.click("#next")
    expect(page.locator("#log")).to_contain_text(f"{name} put out")
    page.keyboard.press("End")
    expect(page.locator("#log")).to_contain_text(f"Settlement: {name} {game.returns()[0]:+g}")
    assert "holds 1" in piquet("replay", "game.jsonl", "--game", 2, fails=True)
    assert "would replace" in piquet("replay", "game.jsonl", "--html", "game.jsonl", fails=True)
