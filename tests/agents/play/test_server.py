import http.client
import json
import re

import pytest

from helpers import view
from piquet_env import parse_cards


def ask(server, path, body=None, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", server.server_port)
    connection.request("GET" if body is None else "POST", path, body and json.dumps(body), headers)
    response = connection.getresponse()
    return response.status, json.loads(response.read())


def cards_in(scene):
    cards = [card for place in scene["places"] for card in place["cards"] + place["discards"]]
    return cards + scene["stock_cards"] + [card for _, card in scene["trick"] + scene["last_trick"]]


@pytest.mark.parametrize("options", [{}, {"rules": "club"}, {"variant": "voleur"}], ids=str)
def test_the_page_is_never_sent_a_hidden_card(serve, options):
    server = serve(**options)
    game = server.session.game
    while not game.is_over():
        state, advice = ask(server, "/state")[1], ask(server, "/advice")[1]
        shown = [card for each in (state, *state["moments"]) for card in cards_in(each["scene"])]
        shown += state["cards"] + [card for option in state["options"] for card in option["cards"]]
        named = parse_cards(list(set(re.findall(r"\b[789TJQKA][CDHS]\b", json.dumps([state, advice])))))
        assert set(view(game, 0).hand) <= set(shown)
        assert not set(shown + named) & set(view(game, 0).unseen)
        assert ask(server, "/review")[0] == 422
        assert ask(server, "/move", {"turn": state["turn"], "action": game.legal_actions()[-1]})[0] == 200


def test_the_server_refuses_what_its_page_would_not_send(serve):
    server = serve()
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


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
def test_an_agent_that_raises_is_named_and_the_move_is_kept(serve):
    server = serve()
    server.session._act = lambda *shown: 1 / 0
    status, answer = ask(server, "/move", {"turn": server.session.turn, "action": 75})
    assert (status, answer["error"].split(":")[0]) == (500, "ZeroDivisionError")
    assert json.loads(server.session.save.read_text())["actions"] == [75]
