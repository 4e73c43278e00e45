"""The table as text."""

from piquet_env.cards import card_name, cards_text
from piquet_env.render.scene import Scene
from piquet_env.render.speech import conversation, sentence
from piquet_env.view import Call, Player, View


def table_text(scene: Scene, speech: bool = True) -> str:
    lines = [f"{scene.title}. {scene.status}."]
    if speech:
        lines += [f"  {line}" for line in scene.speech]
    for place in reversed(scene.places):
        role = f" ({place.role})" if place.role else ""
        lines.append(f"{place.name}{role}: points {place.points}, total {place.total}, tricks {place.tricks}")
        lines.append(f"  hand: {' '.join([*map(card_name, place.cards), *['??'] * place.hidden]) or 'empty'}")
        if place.discards:
            lines.append(f"  put out: {cards_text(place.discards)}")
    if scene.stock:
        hidden = ["??"] * (scene.stock - len(scene.stock_cards))
        lines.append(f"Stock: {' '.join([*map(card_name, scene.stock_cards), *hidden])}")
    for title, trick in (("Last trick", scene.last_trick), ("On the table", scene.trick)):
        if trick:
            lines.append(
                f"{title}: " + ", ".join(f"{card_name(card)} ({scene.places[who].name})" for who, card in trick)
            )
    if scene.balances:
        lines.append("Balances: " + ", ".join(f"{name} {balance:+g}" for name, balance in scene.balances))
    return "\n".join(lines)


def _call(call: Call) -> str:
    height = "" if call.height is None else f"/{call.height}"
    return f"{call.category} {call.size or 'pass'}{height}{'*' * call.scored}"


def facts(player: Player) -> str:
    told = ["carte blanche"] * player.carte_blanche + [f"drew {player.draws}"] * (player.draws is not None)
    told += [*map(_call, player.calls)] + [f"challenged {player.challenged}"] * (player.challenged is not None)
    told += [f"showed {group} {cards}" for group, cards in player.shown.items()]
    return ", ".join(told + [f"played {player.played}"] * bool(player.played) + [f"total {player.total}"])


def one_line(view: View) -> str:
    """All that a player knows of a deal, on one line: different knowledge gives different text."""
    parts = [
        "elder" if view.elder else "younger",
        f"asked {view.asked}" if view.asked else "over" if view.over else "waiting",
    ]
    for name in ("hand", "discards", "drawn", "peeked", "peeked_taken"):
        if cards := getattr(view, name):
            parts.append(f"{name} {cards}")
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
