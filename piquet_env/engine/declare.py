"""The rounds of calls, and the proof."""

from piquet_env._compile.jit import kernel
from piquet_env.actions import CHALLENGE, PASS, Action
from piquet_env.engine.bits import bit, wide
from piquet_env.engine.holdings import NO_CEILING, SIZE, WORTH, open_calls, pips_of, point_cards, use_up
from piquet_env.engine.layout import POINT_ROUND, ROUNDS, SEQUENCE_ROUND, SET_ROUND
from piquet_env.engine.score import award
from piquet_env.engine.state import (
    ALWAYS,
    CHALLENGED,
    DECLINED,
    ELDER,
    FOR_POINT,
    ON_CHALLENGE,
    PLAY,
    POINT,
    PROOF,
    SEQUENCES,
    Game,
    Seat,
    has_partners,
    partner_of,
    pass_turn,
    side_of,
)


@kernel
def rounds_of(category: int) -> tuple[int, int]:
    """A category's first round, and the one after its last."""
    if category == POINT:
        return POINT_ROUND, SEQUENCE_ROUND
    return (SEQUENCE_ROUND, SET_ROUND) if category == SEQUENCES else (SET_ROUND, ROUNDS)


@kernel
def size_to_match(game: Game, seat: Seat, round_: int) -> int:
    """The largest size called in this round before this seat's turn."""
    least = 0
    for earlier in range(len(game.hands)):  # of fixed length, or LLVM vectorises it at great cost
        if earlier < seat:
            least = max(least, SIZE[game.calls[earlier, round_]])
    return least


@kernel
def legal_calls(game: Game) -> int:
    seat = game.turn
    ceiling = NO_CEILING
    first = rounds_of(game.phase)[0]
    for earlier in range(first, first + 3):
        if earlier < game.call_round and game.calls[seat, earlier] > PASS:
            ceiling = wide(game.calls[seat, earlier])
    least = size_to_match(game, seat, game.call_round) if game.scorer < 0 else 0
    return open_calls(game.phase, game.unused[seat], least, ceiling)


@kernel
def strength(call: Action, pips: int) -> int:
    """Orders the calls of one round; `pips` is 0 unless they are points."""
    return call * 128 + pips


@kernel
def _strength_of(game: Game, seat: Seat) -> int:
    return strength(game.calls[seat, game.call_round], game.pips[seat] if game.phase == POINT else 0)


@kernel
def lowest_heard(best: int) -> int:
    """Of calls of one size the first's height is heard, and a later one's only from here up.

    `best` is the greatest before it, by any measure that orders them: pips, rank, action id or `strength`.
    """
    return best


@kernel
def _hear_heights(game: Game) -> tuple[Seat, bool]:
    """The first seat with the best call (-1 if all passed), and whether an opponent ties it."""
    seats, round_ = len(game.hands), game.call_round
    largest = size_to_match(game, seats, round_)
    best, tied = -1, False
    for seat in range(seats):
        if largest == 0 or SIZE[game.calls[seat, round_]] < largest:
            continue
        if best < 0:
            best = seat
            continue
        game.heard[best] |= bit(round_)
        margin = _strength_of(game, seat) - _strength_of(game, best)
        if _strength_of(game, seat) >= lowest_heard(_strength_of(game, best)):
            game.heard[seat] |= bit(round_)
        if margin > 0:
            best, tied = seat, False
        elif margin == 0 and side_of(game, seat) != side_of(game, best):
            tied = True
    return best, tied


@kernel
def spend(game: Game, seat: Seat, stands: bool, partner_scored: bool) -> None:
    """Use up this seat's holding for his call in this round."""
    unused = wide(game.unused[seat])
    cards, left = use_up(game.phase, unused, game.calls[seat, game.call_round])
    if stands:
        game.standing[seat, game.phase - POINT] |= cards
    if partner_scored:
        # He keeps what he called or had no chance to call, but not what he sank.
        was_asked = open_calls(game.phase, unused, size_to_match(game, seat, game.call_round), NO_CEILING) != 1
        left = left | cards if was_asked else unused
    game.unused[seat] = left


@kernel
def _score(game: Game, seat: Seat) -> None:
    game.scored[seat] |= bit(game.call_round)
    award(game, seat, FOR_POINT + game.phase - POINT, WORTH[game.calls[seat, game.call_round]])


@kernel
def _next_category(game: Game) -> None:
    game.call_round = rounds_of(game.phase)[1]
    game.phase += 1
    game.turn = ELDER
    game.scorer = -1
    for seat in range(len(game.hands)):
        game.unused[seat] = game.hands[seat]
    if game.phase == PROOF and game.proof != ON_CHALLENGE:
        game.phase = PLAY


@kernel
def _end_contest(game: Game) -> None:
    best, tied = _hear_heights(game)
    for seat in range(len(game.hands)):
        stands = seat == best or (tied and _strength_of(game, seat) == _strength_of(game, best))
        spend(game, seat, stands, has_partners(game) and not tied and best >= 0 and seat == partner_of(best))
    if best >= 0 and not tied:
        _score(game, best)
    if best < 0 or game.call_round + 1 == rounds_of(game.phase)[1] or (tied and not game.pairwise):
        _next_category(game)
        return
    game.call_round += 1
    if not game.pairwise:
        game.turn = game.scorer = best


@kernel
def _end_further_call(game: Game, call: Action) -> None:
    first, end = rounds_of(game.phase)
    if call != PASS:
        spend(game, game.turn, True, False)
        _score(game, game.turn)
    if call != PASS and game.call_round + 1 < end:
        game.call_round += 1
    elif has_partners(game) and game.turn == game.scorer:
        game.turn = partner_of(game.turn)
        game.call_round = first + 1
    else:
        _next_category(game)


@kernel
def declare(game: Game, call: Action) -> None:
    game.calls[game.turn, game.call_round] = call
    if game.phase == POINT and call != PASS:
        game.pips[game.turn] = pips_of(point_cards(game.hands[game.turn], SIZE[call]))
    if game.scorer >= 0:
        _end_further_call(game, call)
    elif pass_turn(game):
        _end_contest(game)


@kernel
def may_challenge(game: Game) -> bool:
    """Whether an opponent of the player to move has standing cards."""
    for seat in range(len(game.hands)):
        standing = game.standing[seat, 0] | game.standing[seat, 1] | game.standing[seat, 2]
        if (standing != 0 or game.blanche[seat] != 0) and side_of(game, seat) != side_of(game, game.turn):
            return True
    return False


@kernel
def answer_challenge(game: Game, action: Action, asked: bool) -> None:
    if asked:
        game.answers[game.turn] = CHALLENGED if action == CHALLENGE else DECLINED
    if pass_turn(game):
        game.phase = PLAY


@kernel
def is_shown(game: Game, seat: Seat) -> bool:
    """Whether this player's standing cards have been laid out: elder's come before the lead."""
    if game.showing < (1 if seat == ELDER else 2):
        return False
    for other in range(len(game.hands)):
        if game.answers[other] == CHALLENGED and side_of(game, other) != side_of(game, seat):
            return True
    return game.proof == ALWAYS
