"""One decision, and all that follows it before anyone is asked again."""

import numpy as np

from piquet_env._compile.jit import inlined, kernel
from piquet_env.actions import CARTE_BLANCHE, CHALLENGE, FIRST_DISCARD, PASS, Action
from piquet_env.engine.bits import count, has, nth, wide
from piquet_env.engine.chance import below, fold_in
from piquet_env.engine.deal import answer_blanche, deal_cards, game_key, is_blanche, shuffle
from piquet_env.engine.declare import answer_challenge, declare, legal_calls, may_challenge
from piquet_env.engine.exchange import discard, discard_limits, discard_range, draw, legal_picks
from piquet_env.engine.holdings import best_call
from piquet_env.engine.match import end_deal, pass_the_deal
from piquet_env.engine.play import play_card, playable
from piquet_env.engine.state import BETWEEN_DEALS, BLANCHE, BY_LOT, ELDER, EXCHANGE, PLAY, PROOF, Game

BLANCHE_ANSWERS, PROOF_ANSWERS = 1 | 1 << CARTE_BLANCHE - PASS, 1 | 1 << CHALLENGE - PASS


@kernel
def ask(game: Game) -> None:
    """Go on until somebody has a decision, and note what he may do, or until the deal ends."""
    while game.phase != BETWEEN_DEALS and not game.decided:
        hand = wide(game.hands[game.turn])
        if game.phase == PLAY:
            game.showing = 2 if game.played[ELDER] else 1
            game.legal = playable(hand, game.led)
            return
        if game.phase == BLANCHE:
            if is_blanche(hand) or game.asks_all:
                game.legal = BLANCHE_ANSWERS if is_blanche(hand) else 1
                return
            answer_blanche(game, PASS)
        elif game.phase == EXCHANGE:
            fewest, most = discard_limits(game)
            if most > 0:
                game.legal = legal_picks(game, fewest)
                return
            draw(game)
        elif game.phase == PROOF:
            if may_challenge(game):
                game.legal = PROOF_ANSWERS
                return
            answer_challenge(game, PASS, False)
        else:
            game.legal = legal_calls(game)
            if (game.legal != 1 or game.asks_all) and not game.auto_calls:
                return
            declare(game, best_call(game.legal))
    game.legal = 0
    end_deal(game)


@inlined
def apply(game: Game, action: Action) -> None:
    """Take a legal action. A finished deal stays on the table."""
    if game.phase == PLAY:
        play_card(game, action)
    elif game.phase == EXCHANGE:
        discard(game, action)
    elif game.phase == BLANCHE:
        answer_blanche(game, action)
    elif game.phase == PROOF:
        answer_challenge(game, action, True)
    else:
        declare(game, action)
    ask(game)


@kernel
def _deal(game: Game, script: np.ndarray) -> None:
    # Dealing clears `trick_number`, so until then it can hold the pack.
    if game.deal < game.scripted:
        for place in range(32):
            game.trick_number[place] = script[game.deal, place]
    else:
        shuffle(game, game.deal, game.trick_number)
    deal_cards(game, game.trick_number)
    ask(game)


@kernel
def next_deal(game: Game, script: np.ndarray) -> None:
    pass_the_deal(game)
    _deal(game, script)


@inlined
def advance(game: Game, action: Action, script: np.ndarray) -> None:
    """Take a legal action, and deal again if the match goes on. `script` holds the user's packs."""
    apply(game, action)
    if game.phase == BETWEEN_DEALS:
        next_deal(game, script)


@kernel
def begin_at(game: Game, deal: int, elder: int, script: np.ndarray) -> None:
    """Start a match at this deal, once `stream`, `episode`, `scripted` and `totals` are set."""
    game.elder = below(fold_in(game_key(game), 0), len(game.hands)) if elder == BY_LOT else elder
    game.deal = deal
    game.bout = game.decided = game.forfeited = game.head_start = 0
    for side in range(len(game.totals)):
        game.head_start = max(game.head_start, game.totals[side])
    for player in range(len(game.balances)):
        game.balances[player] = game.paid[player] = 0
    _deal(game, script)


@kernel
def begin(game: Game, elder: int, script: np.ndarray) -> None:
    begin_at(game, 0, elder, script)


@kernel
def begin_next(game: Game, script: np.ndarray) -> None:
    """Start this slot's next match, shuffled and from nothing."""
    game.episode += 1
    game.scripted = 0
    for side in range(len(game.totals)):
        game.totals[side] = 0
    begin(game, game.first_elder, script)


@kernel
def wants_set(game: Game) -> bool:
    return game.phase == EXCHANGE and not game.by_cards


@kernel
def legal_base(game: Game) -> Action:
    """The action that bit 0 of `game.legal` stands for."""
    return 0 if game.phase == PLAY or game.phase == EXCHANGE else PASS


@inlined
def is_legal(game: Game, action: Action) -> bool:
    """Safe for any integer."""
    if wants_set(game):
        first, end = discard_range(game)
        return first <= action < end
    base = legal_base(game)
    return base <= action < min(FIRST_DISCARD, base + 63) and has(game.legal, action - base)


@kernel
def count_legal(game: Game) -> int:
    if wants_set(game):
        first, end = discard_range(game)
        return end - first
    return count(game.legal)


@kernel
def nth_legal(game: Game, place: int) -> Action:
    if wants_set(game):
        return discard_range(game)[0] + place
    return legal_base(game) + nth(game.legal, place)
