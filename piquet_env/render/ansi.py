"""The table as text."""

from piquet_env.cards import card_name, cards_text
from piquet_env.render.scene import Scene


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
