"""What one player knows, in words."""

from piquet_env.text.speech import conversation, sentence
from piquet_env.view import Call, Player, View


def _call(call: Call) -> str:
    height = "" if call.height is None else f"/{call.height}"
    return f"{call.category} {call.size or 'pass'}{height}{'*' if call.scored else ''}"


def facts(player: Player) -> str:
    told = ["carte blanche"] if player.carte_blanche else []
    if player.draws is not None:
        told.append(f"drew {player.draws}")
    told += map(_call, player.calls)
    if player.challenged is not None:
        told.append(f"challenged {player.challenged}")
    told += [f"showed {group} {cards}" for group, cards in player.shown.items()]
    if player.played:
        told.append(f"played {player.played}")
    return ", ".join([*told, f"total {player.total}"])


def own_cards(view: View) -> list[str]:
    groups = {name: getattr(view, name) for name in ("hand", "discards", "drawn", "peeked", "peeked_taken")}
    return [f"{name} {cards}" for name, cards in groups.items() if cards]


def one_line(view: View) -> str:
    """All that a player knows of a deal, on one line: different knowledge gives different text."""
    parts = [
        "elder" if view.elder else "younger",
        f"asked {view.asked}" if view.asked else "over" if view.over else "waiting",
    ]
    parts += own_cards(view)
    return "; ".join(parts + [f"{'other' if who else 'own'}: {facts(each)}" for who, each in enumerate(view.players)])


_TASKS = {
    "carte_blanche": "declare carte blanche or not", "discard": "discard", "point": "call his point",
    "sequence": "call a sequence", "set": "call a set", "challenge": "challenge or not", "lead": "lead",
    "follow": "follow",
}  # fmt: skip
_CARDS = {"hand": "holds", "discards": "put out", "drawn": "drew", "peeked": "saw", "peeked_taken": "saw younger take"}


def in_words(view: View) -> str:
    """A two-player decision for a person to read: who is to do what, his cards, and what was said and played."""
    names = ("Elder", "Younger") if view.elder else ("Younger", "Elder")
    cards = ", ".join(f"{verb} {each}" for name, verb in _CARDS.items() if (each := getattr(view, name)))
    lines = [f"{names[0]} to {_TASKS[view.asked or '']}: {cards}."]
    if said := conversation(view):
        lines.append(" ".join(sentence(line, names[line.who]) for line in said))
    if view.tricks:
        lines.append(" ".join(f"{names[each.leader]} led: {each.cards}." for each in view.tricks))
    return "\n  ".join(lines)
