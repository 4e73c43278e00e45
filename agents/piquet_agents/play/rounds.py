"""Putting each player's calls and answers in the rounds of the declarations."""

from collections.abc import Iterator

from piquet_env.engine.layout import ROUNDS, ROUNDS_OF
from piquet_env.errors import PiquetError
from piquet_env.text.calls import BETTER, EQUAL, HIGHER, Said
from piquet_env.view import CATEGORIES

Rounds = dict[int, Said]
_FIRSTS = [rounds.start for rounds in ROUNDS_OF.values()]


def _free(said: Said, category: str, taken: Rounds) -> int:
    at = max((at + 1 for at in taken if CATEGORIES[at] == category), default=ROUNDS_OF[category].start)
    if at not in ROUNDS_OF[category]:
        raise PiquetError(f"{said.text!r} is one {category} too many")
    return at


def _passed(taken: Rounds, due: list[int], rest: list[Said]) -> int | None:
    """A bare pass is for the next round that needs a word, unless a call is still to come in that one."""
    last, coming = max(taken, default=-1), next((each.category for each in rest if each.category), None)
    at = next((at for at in due if at > last), ROUNDS)
    ends_the_last = at > last + 1 and coming is not None and ROUNDS_OF[coming].start <= at
    return last + 1 if ends_the_last else at if at < ROUNDS else None


def _placed(calls: list[Said], elders: Rounds | None, contested: range | list[int]) -> Iterator[tuple[int, Said]]:
    """`elders` are the calls to be answered. If these are elder's own, an answer among them is to the call before."""
    taken: Rounds = {}
    to_answer = [at for at, said in (elders or {}).items() if said.size != 0 and at in contested]
    for place, said in enumerate(calls):
        last, at = max(taken, default=-1), None
        if said.answer and elders is None:
            if last < 0:
                raise PiquetError(f"{said.text!r} is an answer, and elder speaks first: are the seats right?")
            yield last, said._replace(category=CATEGORIES[last])
            continue
        if said.answer:
            at = next((at for at in sorted(to_answer) if at > last), None)
            if at is None and said.size != 0:
                raise PiquetError(f"{said.text!r} answers no call: add the one that elder made")
        elif said.category:
            bare = last >= 0 and taken[last].answer in (BETTER, HIGHER, EQUAL) and taken[last].size is None
            least = (elders[last].size if bare and elders else None) or 1
            tells_it = bare and CATEGORIES[last] == said.category and (said.size or 0) >= least
            at = last if tells_it else _free(said, said.category, taken)
            said = said._replace(answer=taken[last].answer) if tells_it else said
        elif said.size == 0:
            at = _passed(taken, sorted({*_FIRSTS, *to_answer}), calls[place + 1 :])
        else:
            raise PiquetError(f"{said.text!r} could be a point, a sequence or a set: say which, as in five cards")
        if at is not None:
            taken[at] = said._replace(category=CATEGORIES[at])
            yield at, taken[at]


def in_rounds(elder: list[Said], younger: list[Said], pairwise: bool) -> tuple[Rounds, Rounds]:
    contested = range(ROUNDS) if pairwise else _FIRSTS
    told = list(_placed(elder, None, contested))
    elders = {at: said for at, said in told if not said.answer}
    answers = {at: said for at, said in told if said.answer}
    return elders, answers | dict(_placed(younger, elders, contested))
