"""A person's game against an agent. He is player 0, and the game is saved after each of his moves."""

import copy
import os
import secrets
import shlex
import time
import zlib
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from piquet_agents.belief.hands import Belief
from piquet_agents.loading import game_for, load
from piquet_agents.play.advice import hidden_odds
from piquet_agents.play.prompts import Option, options, prompt
from piquet_agents.specs import LANGUAGE_MODELS, NAMED, best_agent, name_of, shipped, split_spec
from piquet_env._support.checks import check_int, printable
from piquet_env._support.files import check_writable, write_text
from piquet_env.actions import Action, action_name, discard_action, discard_sizes
from piquet_env.cards import Card
from piquet_env.config import Config
from piquet_env.engine.chance import fold_in, seed_key
from piquet_env.errors import IllegalAction, PiquetError
from piquet_env.opponents import actor_of, checked_actions
from piquet_env.record import Record, RecordWriter, read_records
from piquet_env.render.narration import Narrator
from piquet_env.render.scene import Scene
from piquet_env.state import State
from piquet_env.view import View

PERSON = 0
LAST_GAME = "last-game.jsonl"
_MOST_TURNS = 10_000


def saves_folder() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")) / "piquet-env"


def _new_save() -> Path:
    return saves_folder() / f"game-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}.jsonl"


def latest_save() -> Path:
    saves = sorted(saves_folder().glob("game-*.jsonl"), key=lambda path: path.stat().st_mtime_ns)
    if not saves:
        raise PiquetError(f"there is no unfinished game in {saves_folder()}: name a file to resume")
    return saves[-1]


def _runs_code(agent: str) -> bool:
    name = name_of(split_spec(agent)[0])
    if name in LANGUAGE_MODELS:  # a saved game must not send the key to an address, or fetch a model
        return True
    return bool(name) and name not in NAMED and not (name.endswith(".safetensors") or Path(name).is_dir())


@lru_cache(maxsize=4)
def _adviser(config: Config) -> Any:
    return load(shipped(best_agent(config)), config=config)


class Session:
    def __init__(
        self, config: Config, agent: str | None, seed: int | None, save: Path | None, record: str | PathLike | None
    ):
        self.config = config = config.but(discard="set", on_illegal="raise")
        self.agent_name = agent or best_agent(config)
        self.seed = secrets.randbits(48) if seed is None else check_int("seed", seed)
        self.save = save or _new_save()
        check_writable(self.save, source=record)
        self._act = actor_of(load(self.agent_name, fold_in(seed_key(self.seed), 1) >> 32, config=config))
        self._writer = None if record is None else RecordWriter(record)
        short = printable(Path(name_of(split_spec(self.agent_name)[0])).stem)
        self.names = ["You"] + [short if config.players == 2 else f"{short} {at}" for at in range(1, config.players)]
        if config.has_partners:
            self.names[2] = "partner"
        self.episode, self.turn = 0, 0
        self.last_finished: Record | None = None
        self.warning = ""  # why the latest move is not on the disk

    @staticmethod
    def start(
        agent: str | None = None,
        seed: int | None = None,
        save: str | PathLike | None = None,
        record: str | PathLike | None = None,
        **options: Any,
    ) -> "Session":
        if save is not None and Path(save).exists():
            raise PiquetError(f"{save} exists: go on with --resume {shlex.quote(str(save))}, or name another file")
        session = Session(
            game_for([agent] if agent else [], options), agent, seed, None if save is None else Path(save), record
        )
        session._deal()
        return session

    @staticmethod
    def resume(save: str | PathLike, agent: str | None = None, record: str | PathLike | None = None) -> "Session":
        records = list(read_records(save))
        if len(records) != 1 or records[0].replay().is_over():
            raise PiquetError(f"{save} is not one unfinished game")
        saved, named = records[0], str(records[0].notes.get("opponent", ""))
        # A saved game is only data: it must not make us import a module or unpickle a model.
        if agent is None and _runs_code(named):
            raise PiquetError(f"this game was against {named!r}, which runs code: name that agent again to go on")
        session = Session(Config.of(**saved.options), agent or named, saved.notes.get("seed"), Path(save), record)
        session.episode = check_int("the saved episode", saved.notes.get("episode", 0), 0, 2**30)
        session._deal(saved.opening, [action for _, action in saved.moves() if action is not None])
        return session

    def command(self, *flags: str) -> str:
        """The one that goes on with this game, from any folder."""
        agent = [self.agent_name] if _runs_code(self.agent_name) else []
        record = ["--record", str(self._writer.path)] if self._writer else []
        return shlex.join(["piquet", "play", *agent, "--resume", str(self.save.absolute()), *record, *flags])

    def _deal(self, opening: dict[str, Any] | None = None, actions: list[Action] | None = None) -> None:
        self.game = State.dealt(self.config, seed_key(self.seed), 0, self.episode, opening)
        self.narrator = Narrator(PERSON, self.names)
        # It counts his moves from a number that his first hand gives: the same after a resume, and no secret.
        self.turn = zlib.crc32(self.game.observe(PERSON).tobytes(), self.episode) * _MOST_TURNS
        for action in actions or ():
            self._step(action)
        self._let_agents_move()

    def new_game(self) -> None:
        if not self.game.is_over():
            raise PiquetError("this game is not over")
        if self.save.exists():
            self.save = _new_save()
        self.episode += 1
        next_elder = (self.game.opening()["elder"] + 1) % self.config.players
        self._deal(None if self.config.is_round_table else {"elder": next_elder})

    def _step(self, action: Action) -> None:
        before = self.game.clone()
        self.game.step(action)
        if before.player == PERSON:
            self.turn += 1
            self.narrator.moments.clear()
        self.narrator.before(before, action)

    def _choice(self, player: int) -> Action:
        observation, mask = self.game.observe_with_mask(player)
        actions = self._act(observation[None], mask[None].copy(), np.array([self.episode * 8 + player]))
        return int(checked_actions(actions, mask[None], f"the agent {self.agent_name!r}")[0])

    @property
    def record(self) -> Record:
        notes = {"agents": ["person", *self.names[1:]], "opponent": self.agent_name, "seed": self.seed}
        return Record.of(self.game, **notes, episode=self.episode)

    def keep(self) -> None:
        """Save the game. A failure stops no play: it becomes the `warning`."""
        try:
            write_text(self.save, self.record.to_json() + "\n")
            self.warning = ""
        except OSError as error:
            self.warning = f"The game could not be saved to {self.save}: {error.strerror or error}."

    def _file_away(self) -> None:
        try:
            if self._writer:
                self._writer.write(self.record)
            if self.save.parent == saves_folder() and not self.warning:
                self.save = self.save.replace(saves_folder() / LAST_GAME)
        except OSError as error:
            problem = f"The game is over, but {error.strerror}."
            self.warning = f"{self.warning} {problem}" if self.warning else f"{problem} It is in {self.save}."

    def _let_agents_move(self) -> None:
        try:
            while not self.game.is_over() and self.game.player != PERSON:
                self._step(self._choice(self.game.player))
        finally:
            self.keep()
        self.narrator.catch_up(self.game)
        if self.game.is_over():
            self.narrator.settle(self.game)
            self.last_finished = self.record
            self._file_away()

    def move(self, action: Action) -> None:
        """His move, and the agents' up to his next. A refusal's message is the reason alone."""
        try:
            self._step(action)
        except IllegalAction as error:
            raise PiquetError(error.reason) from None
        self._let_agents_move()

    def discard(self, cards: list[Card]) -> None:
        if self.view.asked != "discard":
            raise PiquetError("it is not your turn to exchange")
        fewest, most = self.discard_limits
        if not fewest <= len(cards) <= most:
            raise PiquetError(f"you must put out {fewest} to {most} cards, not {len(cards)}")
        self.move(discard_action(cards, self.view.hand, self.config.pack_name))

    @property
    def view(self) -> View:
        return View(self.game.observe(PERSON), config=self.config)

    @property
    def scene(self) -> Scene:
        return self.narrator.scene(self.game)

    @property
    def discard_limits(self) -> tuple[int, int]:
        return discard_sizes(self.game.legal_actions(), self.config.pack_name)

    @property
    def calls(self) -> list[tuple[Action, str]]:
        """What he may say, best first."""
        return [(each.action, each.name) for each in self.options]

    @property
    def options(self) -> list[Option]:
        return options(self.game) if self.view.asked else []

    @property
    def prompt(self) -> str:
        if not (view := self.view).asked:
            return ""
        limits = self.discard_limits if view.asked == "discard" else (0, 0)
        return prompt(self.game, view, [place.name for place in self.scene.places], limits)

    def frozen(self) -> "Session":
        """A copy to read from while the game goes on."""
        copied = copy.copy(self)
        copied.game = self.game.clone()
        return copied

    def hint(self) -> str:
        """What the best agent for this game would do in his seat."""
        observation, mask = self.game.observe_with_mask(PERSON)
        (action,) = _adviser(self.config).act(observation[None], mask[None], np.zeros(1, int))
        return action_name(action, self.view.hand, self.config.pack_name)

    def odds(self) -> dict[Card, float] | None:
        """None with more than two at the table."""
        if self.config.seats > 2:
            return None
        pair = self.config.two_handed()
        return hidden_odds(Belief(self.game.observe(PERSON)[: pair.observation_size], config=pair), self.view)
