"""The game in a few words, and its terms, for someone who has never played. Both follow the options in force."""

from piquet_env.config import Config
from piquet_env.engine import score
from piquet_env.engine.deal import BLANCHE_POINTS

_AIMS = {
    "deal": "Score more than {them} in one deal. The loser pays the difference.",
    "hundred": "Be first to 100, over as many deals as it takes. The loser pays the difference.",
    "rubicon": "Score more over six deals. The loser pays the difference and 100, and far more if he is under 100.",
}
_TABLES = {
    "normand": " Three play, each for himself.",
    "voleur": " You and the partner opposite keep one score.",
    "round_table": " Here two play two deals, a bout, while the others wait.",
}


def _counting(config: Config) -> str:
    return "any card" if config.rules.small_cards_count else "a ten or higher"


def how_to_play(config: Config) -> list[tuple[str, str]]:
    """Headings and their text."""
    aim = _AIMS[config.match].format(them="your opponent" if config.seats == 2 else "the others")
    who = "Put" if config.seats == 2 else "The dealer alone may put"
    exchange = f"{who} out weak cards and draw as many. Keep long suits, runs, and three or four high cards alike."
    calls = (
        "Compare hands without showing them, three ways: the longest suit (point), the longest run in a suit "
        "(sequence), and three or four tens or better alike (set). Each time only the better call scores."
    )
    tricks = (
        "Follow suit if you can. The highest card of the suit led wins, aces high, no trumps. "
        f"Leading, or winning another's lead, with {_counting(config)} scores 1. So does the last trick, "
        "and the most tricks score 10."
    )
    steps = [("Calls", calls), ("Tricks", tricks)]
    if config.dealt.stock:
        steps.insert(0, ("Exchange", exchange))
    return [("Aim", aim + _TABLES.get(config.variant, "")), *steps]


def terms(config: Config) -> dict[str, str]:
    """Each is found in text as whole words, in any letter case."""
    at, pique, repique = score.PIQUE_AT, score.PIQUE, score.REPIQUE
    if config.seats > 2:
        at, pique, repique = score.MULTIPLAYER_PIQUE_AT, score.MULTIPLAYER_PIQUE, score.MULTIPLAYER_REPIQUE
    return {
        "elder": "the player after the dealer, who speaks and leads first",
        "younger": "the dealer, who speaks second",
        "stock": "the cards left after the deal, from which players draw",
        "carte blanche": f"a hand dealt with no jack, queen or king, which scores {BLANCHE_POINTS}",
        "point": "the longest suit in a hand. The better one scores 1 for each card",
        "making": "the cards' values added up, which decide between points of one length: ace 11, picture cards 10",
        "sequence": "three or more cards in a row in one suit. The longer is better, and then the higher",
        "tierce": "a sequence of three, worth 3",
        "quart": "a sequence of four, worth 4",
        "quint": "a sequence of five, worth 15",
        "sixieme": "a sequence of six, worth 16",
        "septieme": "a sequence of seven, worth 17",
        "huitieme": "a sequence of eight, worth 18",
        "set": "three or four cards of one rank, tens or higher",
        "trio": "a set of three, worth 3",
        "quatorze": "a set of four, worth 14",
        "not good": "the answer that means: mine is better",
        "good": "the answer that means: yours wins",
        "how high": "the answer that means: mine has as many cards, so the higher wins",
        "equal": "the answer that means: mine is the same, so neither scores",
        "sink": "to call less than you hold, giving up points to keep your hand a secret",
        "challenge": "to make an opponent show the cards of his calls",
        "trick": "one card from each player. The highest of the suit led takes it, and leads next",
        "the lead": f"1 for playing first to a trick, with {_counting(config)}",
        "the capture": f"1 for taking a trick that an opponent led, with {_counting(config)}",
        "for the cards": "10 for taking the most tricks",
        "capot": "taking every trick, which scores 40 in place of 10",
        "repique": f"{repique} more, for reaching {at} by calls alone before any opponent has scored",
        "pique": f"{pique} more, for reaching {at} in the tricks before any opponent has scored",
        "rubicon": "a match of six deals, whose loser pays far more if he has not reached 100",
        "bout": "two deals between two players of the round table",
        "settlement": "what each player wins or pays at the end",
    }
