"""The table as text."""

from piquet_env.cards import card_name, cards_text
from piquet_env.render.scene import Scene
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
        lines.append("Balances: " + ", ".join(f"{name} {balance:+}" for name, balance in scene.balances))
    return "\n".join(lines)


def _call(call: Call) -> str:
    height = "" if call.height is None else f"/{call.height}"
    return f"{call.category} {call.size or 'pass'}{height}{'*' * call.scored}"


def _facts(player: Player) -> str:
    facts = ["carte blanche"] * player.carte_blanche + [f"drew {player.draws}"] * (player.draws is not None)
    facts += [*map(_call, player.calls)] + [f"challenged {player.challenged}"] * (player.challenged is not None)
    facts += [f"showed {group} {cards}" for group, cards in player.shown.items()]
    return ", ".join(facts + [f"played {player.played}"] * bool(player.played) + [f"total {player.total}"])


def one_line(view: View) -> str:
    """All that a player knows of a deal, on one line: different knowledge gives different text."""
    parts = [
        "elder" if view.elder else "younger",
        f"asked {view.asked}" if view.asked else "over" if view.over else "waiting",
    ]
    for name in ("hand", "discards", "drawn", "peeked", "peeked_taken"):
        if cards := getattr(view, name):
            parts.append(f"{name} {cards}")
    return "; ".join(parts + [f"{'other' if who else 'own'}: {_facts(each)}" for who, each in enumerate(view.players)])
