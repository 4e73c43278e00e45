"""The pages, in a real Chromium."""

import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image
from playwright.sync_api import expect

from helpers import BLANCHE_SEED, finished
from piquet_agents import baselines
from piquet_agents.evaluation.reports.benchmark import html_report
from piquet_agents.play.session import Session
from piquet_env import Record, State, card_name

pytestmark = pytest.mark.slow
PHONE = {"width": 360, "height": 640}
EDGE = {"x": 8, "y": 20}  # of a card that the next one overlaps


def settle(page):
    expect(page.locator("body")).to_have_attribute("aria-busy", "false")


def visit(page, server):
    page.goto(server.url)
    settle(page)
    return server.session


def play_until(session, done):
    while not session.game.is_over() and not done(session.view):
        session.move(session.game.legal_actions()[-1])


def on_screen(page, selector):
    box = page.locator(selector).first.bounding_box()
    return 0 <= box["y"] <= box["y"] + box["height"] <= page.viewport_size["height"]


def test_a_whole_game_by_mouse_and_keyboard_and_then_its_review(serve, page):
    session = visit(page, serve())
    expect(page.locator("#hint")).to_contain_text("would choose: discard")
    expect(page.locator("#odds tr")).to_have_count(5)
    expect(page.locator("#assumed")).to_contain_text("100 and 0 are certain")
    first, second = session.view.hand[:2]
    page.click(f'#own button[data-card="{first}"]', position=EDGE)
    page.keyboard.type(card_name(second).lower())
    page.keyboard.press("Enter")
    settle(page)
    assert session.view.discards == (first, second)
    log = page.inner_text("#log")
    page.reload()
    settle(page)
    assert page.inner_text("#log") == log
    while not session.game.is_over():
        turn = session.turn
        if session.calls:
            page.dblclick("#controls button")
        elif turn % 2 and len(session.view.hand) > 1:
            page.click("#own button:not(.barred)", position=EDGE)
        else:
            page.keyboard.press("ArrowRight")
            page.keyboard.press("Space" if len(session.view.hand) > 1 else "Enter")
        settle(page)
        assert session.turn == turn + 1
    page.keyboard.press("Enter")  # once too often
    settle(page)
    assert session.game.is_over()
    (won, lost), paid = sorted(session.game.scores, reverse=True), session.game.returns()[0]
    expect(page.locator("#status")).to_contain_text(f"Settlement: You {paid:+g}")
    expect(page.locator("#summary")).to_contain_text(f"{'You win' if paid > 0 else 'heuristic wins'}, {won} to {lost}")
    expect(page.locator("#summary")).to_contain_text(f"the difference: {won} - {lost} = {won - lost}")
    page.click("#review")
    worst = page.locator("#review li button").first
    expect(worst).to_contain_text("expert would choose")
    worst.click()
    assert page.inner_text("#comment") in worst.inner_text()
    page.click("nav a")
    page.set_viewport_size(PHONE)
    page.click("#again")
    expect(page.locator("#own button")).to_have_count(12)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_a_newcomer_on_a_phone_is_told_what_to_do_and_what_words_mean(serve, page):
    page.set_viewport_size(PHONE)
    session = visit(page, serve(elder=1))
    page.click("#help")
    expect(page.locator("#how")).to_contain_text("Follow suit if you can")
    page.keyboard.press("Escape")
    expect(page.locator("#status")).to_contain_text("Choose up to 3 cards that you do not want")
    page.keyboard.press("Enter")
    assert session.view.asked == "discard"
    page.click("#confirm")
    settle(page)
    expect(page.locator("#others q").first).to_contain_text("Point of")
    assert all(on_screen(page, each) for each in ("#others q", "#controls button", "#own .card"))
    page.click("#others q abbr")
    expect(page.locator("#tip")).to_contain_text("the longest suit")


def test_the_full_call_is_the_plain_choice_and_sinking_is_set_apart(serve, page):
    session = visit(page, serve(seed=BLANCHE_SEED))
    expect(page.locator("#controls button:visible")).to_have_text("Carte blanchescores 10")
    page.keyboard.press("Enter")
    settle(page)
    play_until(session, lambda seen: seen.asked == "point")
    page.reload()
    full, *lesser = session.options
    expect(page.locator("#controls button:visible")).to_contain_text(f"scores {len(full.cards)} if it is the best")
    assert page.eval_on_selector_all("#own .called", "all => all.map(each => +each.dataset.card)") == full.cards
    page.click("#sink summary")
    expect(page.locator("#sink")).to_contain_text("gives up points")
    expect(page.locator("#sink button:visible")).to_have_count(len(lesser))
    page.click("#sink button")
    settle(page)
    assert session.view.me.calls[0].size == len(full.cards) - 1


def test_a_lost_trick_and_the_end_of_a_deal_are_seen_before_what_follows(serve, page):
    server = serve(match="rubicon")
    session = server.session
    play_until(session, lambda seen: len(seen.hand) == 1)
    visit(page, server)
    page.clock.install()
    page.clock.pause_at("2100-01-01")
    page.click("#own button")
    expect(page.locator("#trick .card")).to_have_count(2)
    expect(page.locator("#status")).to_contain_text("the trick.")
    assert page.inner_text("#trick .taker figcaption") == page.inner_text("#status").split()[0]
    page.clock.run_for(1200)
    expect(page.locator("#status")).to_have_text("End of deal 1")
    page.keyboard.press("Enter")  # too soon to be meant for this
    page.clock.resume()
    table = [row.split("\t") for row in page.locator("#summary tr").all_inner_texts()]
    totals = [str(session.view.me.total), str(session.view.opponent.total)]
    assert table[-1] == ["this deal", *totals]
    assert [str(sum(int(row[side] or 0) for row in table[1:-1])) for side in (1, 2)] == totals
    page.click("#onward")
    expect(page.locator("#own button")).to_have_count(12)
    assert page.locator("#sheet tr").all_inner_texts()[1].split("\t") == ["1", *totals]


def test_the_round_table_tells_of_the_other_bouts_at_the_stake(serve, page):
    server = serve(variant="round_table", players=4, stake=0.5)
    play_until(server.session, lambda seen: server.session.game.games["deal"] > 1)
    session = visit(page, server)
    expect(page.locator("#summary")).to_contain_text("Bout 1: ")
    page.click("#onward")
    expect(page.locator("#summary p")).to_contain_text(["Bout 2: ", "Bout 3: "])
    play_until(session, lambda seen: False)
    page.reload()
    expect(page.locator("#scores tr", has_text="You: balance")).to_contain_text(f"{session.game.returns()[0]:g}")
    bouts = [row.split("\t") for row in page.locator("#sheet tr").all_inner_texts()[1:]]
    balance = sum(float(paid) * ((winner == "You") - (loser == "You")) for _, winner, paid, loser in bouts)
    assert balance == session.game.returns()[0] == session.game.scores[0] / 2


def test_a_failed_save_is_told_as_such_and_the_game_goes_on(serve, page):
    server = serve(save="kept/game.jsonl")
    play_until(server.session, lambda seen: seen.asked == "lead")
    visit(page, server)
    Path("kept").rename("moved")
    Path("kept").touch()
    page.click("#own button", position=EDGE)
    settle(page)
    expect(page.locator("#error")).to_contain_text("Your move was taken. The game could not be saved to kept")
    Path("kept").unlink()
    page.click("#own button:not(.barred)", position=EDGE)
    settle(page)
    assert (page.inner_text("#error"), len(Session.resume("kept/game.jsonl").view.hand)) == ("", 10)


def test_a_stopped_page_gives_the_command_that_lets_it_go_on(serve, page):
    server = serve(save="my game.jsonl", record="all.jsonl")
    play_until(server.session, lambda seen: len(seen.hand) == 9)
    visit(page, server)
    server.shutdown()
    server.server_close()
    page.click("#own button:not(.barred)", position=EDGE)
    expect(page.locator("#error")).to_contain_text("The game has stopped")
    files = [str(Path(name).absolute()) for name in ("my game.jsonl", "all.jsonl")]
    flags = ["--resume", files[0], "--record", files[1], "--web", "--port", str(server.server_port)]
    assert shlex.split(page.inner_text("#error").split("with: ")[1]) == ["piquet", "play", *flags]
    session = serve(Session.resume(files[0]), server.server_port).session
    page.click("#own button:not(.barred)", position=EDGE)
    settle(page)
    assert (page.inner_text("#error"), len(session.view.hand)) == ("", 8)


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
    assert piquet("replay", "game.jsonl", "--side", "other") == piquet("replay", "game.jsonl", "--side", 1)
    assert "holds 1" in piquet("replay", "game.jsonl", "--game", 2, fails=True)
    assert "would replace" in piquet("replay", "game.jsonl", "--html", "game.jsonl", fails=True)


@pytest.mark.parametrize(
    ("options", "deals", "size"),
    [({"match": "rubicon"}, 6, {"width": 1280, "height": 720}), ({"variant": "round_table", "players": 5}, 4, PHONE)],
)
def test_a_replay_shows_each_deals_last_trick_and_no_blank_step_under_a_still_mouse(piquet, page, options, deals, size):
    Path("game.jsonl").write_text(Record.of(finished(State(1, pack="small", **options))).to_json())
    piquet("replay", "game.jsonl", "--side", 2 if "players" in options else 0, "--html", "game.html")
    page.set_viewport_size(size)
    page.goto(Path("game.html").absolute().as_uri())
    box, ends = page.locator("#next").bounding_box(), 0
    for step in range(int(page.get_attribute("input", "max"))):
        page.mouse.click(box["x"] + 5, box["y"] + 5)
        assert page.input_value("input") == str(step + 1)
        assert page.locator("main .card").count() or "Bout" in page.inner_text("#summary")
        ends += "this deal" in page.inner_text("#summary") and page.locator("#trick .card").count() == 2
    assert ends == deals


@pytest.mark.parametrize("again", ["Enter", "click"])
def test_a_second_press_does_not_answer_a_question_that_was_not_yet_on_the_screen(serve, page, again):
    session = visit(page, serve(seed=5))
    page.clock.install()
    page.clock.pause_at("2100-01-01")
    page.keyboard.type("9d7c7s10h")
    for asked in ("Call your point", "sequence"):
        turn = session.turn
        page.keyboard.press("Enter")
        expect(page.locator("#status")).to_contain_text(asked)
        for _ in range(4):
            page.clock.run_for(200)
            page.keyboard.press("Enter") if again == "Enter" else page.click("#controls button", force=True)
        page.clock.run_for(600)
        settle(page)
        assert session.turn == turn + 1


def test_after_a_kill_the_terminal_and_a_reload_both_show_the_way_back(page):
    words = [sys.executable, "-m", "piquet_cli", "play", "heuristic", "--web", "--no-browser", "--save", "my game"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as server:
        try:
            page.goto(server.stdout.readline().split()[2])
            command = server.stdout.readline().split("with: ")[1].strip()
            settle(page)
            page.evaluate("navigator.serviceWorker.ready.then(() => caches.open('piquet')).then(() => 0)")
        finally:
            server.terminate()
        assert f"Go on with: {command}" in server.stdout.read()
    page.reload()
    assert page.inner_text("body") == f"The game has stopped. Go on with: {command}"


def test_hints_are_the_best_agents_whoever_the_opponent_is(serve, page):
    hints = []
    for opponent in ("random", "heuristic"):
        visit(page, serve(Session.start(opponent, 3)))
        expect(page.locator("#hint")).to_contain_text("expert would choose")
        hints.append(page.inner_text("#hint"))
    assert hints[0] == hints[1]


@pytest.mark.parametrize("size", [{"width": 390, "height": 720}, {"width": 844, "height": 340}], ids=str)
def test_on_a_phone_the_hand_and_the_advice_are_in_sight_and_the_first_tap_raises_a_card(serve, browser, size):
    server = serve(seed=5)
    with browser.new_context(viewport=size, has_touch=True, is_mobile=True) as phone:
        page = phone.new_page()
        for asked in ("discard", "point", "lead"):
            play_until(server.session, lambda seen, asked=asked: seen.asked == asked)
            session = visit(page, server)
            expect(page.locator("#odds tr")).to_have_count(5)
            assert all(on_screen(page, each) for each in ("#status", "#own .card", "#hint", "#odds"))
        turn, cards = session.turn, page.locator("#own button")
        for place in (0, 1):
            cards.nth(place).tap(position=EDGE)
            expect(cards.nth(place)).to_have_attribute("aria-pressed", "true")
        assert (session.turn, page.locator("#own [aria-pressed=true]").count()) == (turn, 1)
        cards.nth(1).tap(position=EDGE)
        expect(cards).to_have_count(11)


def test_going_forward_to_a_review_after_a_new_game_shows_that_review(serve, page):
    server = serve(pack="small")
    page.goto(f"{server.url}review")
    page.click("text=To the table")
    play_until(server.session, lambda seen: False)
    visit(page, server)
    page.click("button#review")
    headline = page.inner_text("section#review p")
    page.go_back()
    page.click("#again")
    expect(page.locator("#status")).to_contain_text("Choose")
    page.go_forward()
    assert page.inner_text("section#review p") == headline


def test_the_tables_words_are_told_apart_and_a_complaint_goes_when_it_is_mended(serve, page):
    server = serve(seed=5, stake=2)
    session = visit(page, server)
    page.keyboard.type(card_name(session.view.unseen[0]))
    expect(page.locator("#error")).to_contain_text("You do not hold")
    page.keyboard.type("9d7c7s10h")
    expect(page.locator("#error")).to_be_empty()
    for _ in range(2):
        page.keyboard.press("Enter")
        settle(page)
    own, reply = page.locator(".words > *").all_inner_texts()[:2]
    assert (own, f'heuristic: "{reply}"' in session.narrator.lines) == ("You: Point of five.", True)
    play_until(session, lambda seen: False)
    page.reload()
    assert page.locator("#summary p", has_text="stake").locator("abbr").count() == 0
    expect(page.locator("#summary")).to_contain_text("stake")


def test_the_benchmarks_report_fits_a_laptop_and_gives_equal_results_one_rank(page):
    (shipped,) = [each for each in baselines() if each["name"] == "heuristic"]
    result = shipped | {"name": "my rather long name " * 3, "seed": 1}
    Path("report.html").write_text(html_report(result, baselines()), "utf-8")
    page.set_viewport_size({"width": 1280, "height": 720})
    page.goto(Path("report.html").absolute().as_uri())
    assert page.eval_on_selector_all("div", "all => all.every(each => each.scrollWidth <= each.clientWidth)")
    ranks = page.eval_on_selector_all(
        "tr.own", "all => all.map(own => [own, own.nextElementSibling].map(row => row.cells[1].innerText))"
    )
    assert [len(set(pair)) for pair in ranks] == [1] * 5  # a table for each pack
    assert "lower is better" in page.inner_text("body")
