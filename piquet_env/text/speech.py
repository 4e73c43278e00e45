"""What was said at the table, in the game's own words. It is built from a `View`, so it holds nothing unheard."""

from typing import NamedTuple

from piquet_env.actions import CALLS, CALLS_OF
from piquet_env.cards import RANK_NAMES
from piquet_env.engine.deal import BLANCHE_POINTS
from piquet_env.engine.declare import lowest_heard
from piquet_env.engine.holdings import WORTH
from piquet_env.engine.layout import ROUNDS_OF
from piquet_env.text.calls import NUMBERS, SEQUENCE_NAMES, SET_NAMES
from piquet_env.view import Call, View

CATEGORY_NAMES = {"point": "the point", "sequence": "a sequence", "set": "a set"}
_GROUP_NAMES = {"blanche": "As dealt", "point": "My point", "sequences": "My sequences", "sets": "My sets"}


class Line(NamedTuple):
    who: int  # an index of View.players
    words: str
    points: int = 0  # if not 0, the line is a score and `words` its reason


def _size(call: Call) -> str:
    if call.category == "point":
        return f"Point of {NUMBERS[call.size]}."
    return f"A {(SEQUENCE_NAMES if call.category == 'sequence' else SET_NAMES)[call.size]}."


def _height(call: Call) -> str:
    if call.category == "point":
        return f"Making {call.height}."
    name = RANK_NAMES[call.height or 0]
    return f"To the {name}." if call.category == "sequence" else f"{name.capitalize()}s."


def _worth(call: Call) -> int:
    return next(int(WORTH[action]) for action in CALLS_OF[call.category] if CALLS[action][0] == call.size)


def _heights(level: list[tuple[int, Call]]) -> list[Line]:
    lines, best = [Line(level[0][0], _height(level[0][1]))], level[0][1].height or 0
    for who, call in level[1:]:
        if call.height is None or call.height < lowest_heard(best):
            lines.append(Line(who, "Good."))
        else:
            lines.append(Line(who, "Equal." if call.height == best else f"Not good. {_height(call)}"))
            best = call.height
    return lines


def _round(spoken: list[tuple[int, Call]], seats: int, contest: bool) -> list[Line]:
    lines, largest = [], 0
    for who, call in spoken:
        if not contest:
            lines += [Line(who, _size(call))] if call.size else []
        elif call.size == 0:
            if largest:
                lines.append(Line(who, "Good."))
            elif call.round == ROUNDS_OF[call.category].start:
                lines.append(Line(who, f"No {call.category}."))
        elif call.size == largest:
            lines.append(Line(who, "How high?"))
        else:
            lines.append(Line(who, f"Not good. {_size(call)}" if largest else _size(call)))
        largest = max(largest, call.size)
    level = [(who, call) for who, call in spoken if call.size == largest > 0]
    if contest and len(spoken) == seats and len(level) > 1:
        lines += _heights(level)
    return lines + [Line(who, CATEGORY_NAMES[call.category], _worth(call)) for who, call in spoken if call.scored]


def conversation(view: View) -> list[Line]:
    """All that has been said in this deal, in order. As the deal goes on, lines are only added."""
    order = sorted(range(len(view.players)), key=lambda who: view.players[who].seat)
    seated = [(who, view.players[who]) for who in order]
    lines = []
    for who, player in seated:
        if player.carte_blanche:
            lines += [Line(who, "Carte blanche."), Line(who, "carte blanche", BLANCHE_POINTS)]
    for who, player in seated:
        if player.draws is not None and view.config.dealt.stock and (len(order) == 2 or who == order[-1]):
            lines.append(Line(who, f"I take {NUMBERS[player.draws]}."))
    pairwise = len(order) == 2 and view.config.rules.melds == "pairwise"
    for rounds in ROUNDS_OF.values():
        by_round = [
            [(who, call) for who, player in seated for call in player.calls if call.round == at] for at in rounds
        ]
        if pairwise:
            lines += [line for spoken in by_round for line in _round(spoken, len(order), True)]
            continue
        lines += _round(by_round[0], len(order), True)
        scorers = [who for who, call in by_round[0] if call.scored]
        further = sorted((each for spoken in by_round[1:] for each in spoken), key=lambda each: each[0] not in scorers)
        lines += [line for each in further for line in _round([each], len(order), False)]
    lines += [
        Line(who, "Show me." if player.challenged else "I take your word.")
        for who, player in seated
        if player.challenged is not None
    ]
    for who, player in seated:
        lines += [Line(who, f"{_GROUP_NAMES[group]}: {cards}.") for group, cards in player.shown.items()]
    return lines


class Partners(str):
    """The name of a side of two, which takes a plural verb."""


def does(name: str, verb: str) -> str:
    return f"{name} {verb}{'' if name == 'You' or isinstance(name, Partners) else 's'}"


def sentence(line: Line, name: str) -> str:
    if line.points:
        return f"{does(name, 'score')} {line.points} for {line.words}."
    return f'{name}: "{line.words}"'
