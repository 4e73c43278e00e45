"""The whole rules of one game, with nothing of the options that it does not use."""

from piquet_env.cards import RANKS, SUIT_NAMES, SUITS, cards_in
from piquet_env.config import Config
from piquet_env.engine import score


def _cards(config: Config) -> str:
    cards, dealt = cards_in(config.dealt.cards), config.dealt
    ranks = " ".join(RANKS[rank] for rank in sorted({card % 8 for card in cards}))
    suits = ", ".join(f"{SUITS[suit]} ({SUIT_NAMES[suit]})" for suit in sorted({card // 8 for card in cards}))
    who = {
        2: "two players. The dealer is younger, and the other is elder",
        3: "three players, each for himself. Elder sits on the dealer's left",
        4: "four players. Partners sit opposite, and pool their points and tricks. Elder sits on the dealer's left",
    }[config.seats]
    stock = f", and the other {dealt.stock} are the face-down stock" if dealt.stock else ""
    return (
        f"Piquet is a card game for {who}. Elder goes first in each stage. The ranks, from low to high, are {ranks} "
        f"(T is ten), and the suits are {suits}. A card is written as its rank and suit. Each player is dealt "
        f"{dealt.hand} hidden cards{stock}. Scores are public. A player dealt no J, Q or K may first declare carte "
        "blanche for 10, or pass unheard."
    )


def _exchange(config: Config) -> str:
    if config.seats > 2:
        return "Exchange. The dealer alone may discard up to 2 cards, and draws as many." if config.dealt.stock else ""
    elders = f"1 to {config.dealt.elder_draws} cards" if config.dealt.elder_draws > 1 else "1 card"
    peek = " Elder also sees the cards that he could have drawn and left." if config.rules.elder_peeks else ""
    return (
        f"Exchange. Elder discards {elders}, and draws as many from the "
        f"top of the stock. Younger then discards from {config.rules.younger_min_discard} up to as many as are left "
        f"there, and draws likewise. Only the numbers of cards are public.{peek}"
    )


_HOLDINGS = (
    "Calls. Hands are compared in three categories, in this order. A point is cards of one suit, and scores 1 a card; "
    "its height is their pips (A 11; K, Q, J and T 10; others their number). A sequence is a run in one suit: a tierce "
    "(3 cards) scores 3, a quart 4, a quint 15, and longer ones 10 plus their length; its height is its top card. A "
    "set is three (a trio, 3) or four (a quatorze, 14) of one rank, T or higher; its height is that rank. In a round, "
    "each player in turn passes, or calls at least as many cards as the largest call so far. The most cards win, and "
    "then the greatest height. The winning call scores at once, and opponents who tie score nothing. Passes and sizes "
    "are heard, but suits never. Among equal sizes the first height is heard, and a later one unless it is lower. "
    "Calls must be true, but you may sink: pass, or call only part of a holding, and never claim the rest. A player "
    "with nothing to call passes, which sounds the same. The point has one round. Sequences and sets have up to four, "
    "until all pass. Each call or pass uses up your best remaining holding, or the one called and all better ones, and "
    "no call may beat your last in that category."
)


def _calls(config: Config) -> str:
    if config.seats == 2 and config.rules.melds == "pairwise":
        further = "Every round is a fresh contest."
    else:
        partner = ", and then his partner," if config.has_partners else ""
        further = f"Only the player who scored in the first round{partner} calls in later ones, and those calls score."
    proved = "the cards of calls that scored or tied, and a carte blanche hand, are shown around the first lead."
    proof = {
        "never": "No cards are shown.",
        "always": proved.capitalize(),
        "challenge": f"After the calls you may challenge an opponent, or pass. For a challenged player, {proved}",
    }[config.rules.proof]
    automatic = " In this game your best calls are made for you." if config.declarations == "auto" else ""
    return f"{_HOLDINGS} {further} {proof}{automatic}"


def _play(config: Config) -> str:
    counting = "any card" if config.rules.small_cards_count else "a T or higher"
    cards = "Taking more than half of the tricks scores 10, or 40 instead for all of them (capot)."
    at, pique, repique = score.PIQUE_AT, score.PIQUE, score.REPIQUE
    if config.seats > 2:
        at, pique, repique = score.MULTIPLAYER_PIQUE_AT, score.MULTIPLAYER_PIQUE, score.MULTIPLAYER_REPIQUE
    if config.seats == 3:
        cards = (
            "Taking strictly the most tricks scores 10, or 40 instead for all of them. If just one player takes none, "
            "the other two score 20 each instead."
        )
    return (
        "Tricks. Elder leads. You must follow suit if you can, but need not win. There are no trumps: the highest card "
        f"of the suit led takes the trick, and leads next. Leading {counting} scores 1, taking an opponent's lead with "
        f"{counting} scores 1, and the last trick scores 1. {cards} Once in a deal, reaching {at} while no opponent "
        f"has scored adds {repique} before the tricks (repique) or {pique} during them (pique); the bonus for most "
        "tricks does not count towards this."
    )


def _result(config: Config) -> str:
    paid = (
        "each player wins or pays his difference from each other"
        if config.sides > 2
        else "the loser pays the difference"
    )
    doubled = ", doubled if he has under 50" if config.rules.double_under_fifty else ""
    ending = {
        "deal": f"The game is one deal, and {paid}.",
        "hundred": f"The deal passes round until the moment a total reaches 100, and {paid}{doubled}.",
        "rubicon": "The deal alternates for six deals, or eight if they leave it level; level again is a draw. The "
        "loser pays 100 plus the difference or, if he has under 100, 100 plus both totals.",
    }[config.match]
    if config.is_round_table:
        ending = (
            f"{config.players} sit at a table, and two at a time play a bout of two deals, each being elder once. Each "
            f"meets the next in turn, for {config.tours} time(s) round. A bout's loser pays its winner the difference."
        )
    aim = "Only finishing ahead counts, and not the margin." if config.reward == "win" else "Win as much as you can."
    return f"Result. {ending} {aim}"


def rules(config: Config) -> str:
    """The complete rules of one game, in under 900 words.

    Args:
        config: The game's options.

    Returns:
        Plain text.
    """
    config = Config.of(config=config)
    return "\n\n".join(filter(None, (part(config) for part in (_cards, _exchange, _calls, _play, _result))))
