"""`llm`: a model behind any OpenAI-compatible server."""

import json
import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np

from piquet_agents.base import Agent, draw
from piquet_agents.evaluation.games import AgentFailure
from piquet_agents.language.prompt import Message, question
from piquet_agents.language.replies import Reply, ReplyCache
from piquet_env import text
from piquet_env._support.checks import check_float, check_int, require
from piquet_env._support.files import append_lines, check_writable, data_cache
from piquet_env.config import Config
from piquet_env.errors import PiquetError

KEY_VARIABLE = "OPENAI_API_KEY"
_TRIES = 3
_QUOTED = 2000  # characters of a reply that are sent back to the model, or kept in a record
_CUT_OFF = "Your reply was cut off. Answer more briefly."


@cache
def _client(url: str, key: str) -> Any:
    """Not an attribute of the agent, which may be pickled."""
    return require("openai", "llm").OpenAI(base_url=url, api_key=key or "none")


def _without_the_key(words: str) -> str:
    """A server may quote it."""
    key = os.environ.get(KEY_VARIABLE, "")
    return words.replace(key, "[key]") if len(key) >= 8 else words  # a shorter one is a placeholder


def _checked_url(url: Any) -> str:
    parts = urlsplit(str(url))
    if parts.scheme not in ("http", "https") or not parts.netloc:
        raise PiquetError("llm needs its server's address, as in llm:model=NAME,url=http://127.0.0.1:8000/v1")
    if "@" in parts.netloc or parts.query:
        raise PiquetError(f"an agent's url is written to results, so it may hold no secret: put that in {KEY_VARIABLE}")
    return str(url)


class ChatAgent(Agent):
    cheap = False

    def __init__(
        self,
        config: Config,
        seed: int | None = 0,
        model: str = "",
        url: str = "",
        concurrency: int = 8,
        temperature: float | None = None,
        max_tokens: int | None = None,
        cache: str | bool = True,
        transcripts: str = "",
    ):
        super().__init__(config, seed)
        self.url, self.concurrency = _checked_url(url), check_int("concurrency", concurrency, 1, 1024)
        if not model:
            raise PiquetError("llm needs its model, as in llm:model=NAME,url=URL")
        require("openai", "llm")
        self.request: dict[str, Any] = {"model": str(model)}
        if temperature is not None:
            self.request["temperature"] = check_float("temperature", temperature)
        if max_tokens is not None:
            self.request["max_tokens"] = check_int("max_tokens", max_tokens, 1)
        self.transcripts = Path(str(transcripts)).expanduser().absolute() if transcripts else None
        check_writable(self.transcripts)
        self.cache = (
            ReplyCache(data_cache() / "replies.sqlite" if cache is True else Path(str(cache))) if cache else None
        )
        self.games_at_once = 2 * self.concurrency
        self.counts: Counter[str] = Counter()
        self.words: list[str] = []  # for each row of the last `act`

    def _ask_the_server(self, messages: list[Message]) -> Reply:
        client = _client(self.url, os.environ.get(KEY_VARIABLE, ""))
        try:
            answer = client.chat.completions.create(messages=messages, **self.request)
            choice, usage = answer.choices[0], answer.usage
            words, cut_off = choice.message.content or "", choice.finish_reason == "length"
        except require("openai", "llm").OpenAIError as error:
            refused = getattr(error, "status_code", 0) in (401, 403)
            fault = f"refused the key in {KEY_VARIABLE}" if refused else "failed"
            said = " ".join(_without_the_key(str(error)).split())[:300]
            raise AgentFailure(f"the server at {self.url} {fault}: {said}") from None
        except (AttributeError, LookupError, TypeError, ValueError):
            raise AgentFailure(f"the server at {self.url} gave no chat completion: should it end in /v1?") from None
        tokens = [getattr(usage, name, 0) or 0 for name in ("prompt_tokens", "completion_tokens")]
        return Reply(_without_the_key(words), cut_off, *tokens)

    def _reply(self, messages: list[Message], key: int, counts: Counter[str]) -> Reply:
        # A model that samples is asked afresh in each game, or else it would be measured as one that does not.
        request = [self.url, self.request, messages, None if self.request.get("temperature") == 0 else key]
        reply = self.cache.get(request) if self.cache else None
        counts["cached"] += reply is not None
        if reply is None:
            reply = self._ask_the_server(messages)
            if self.cache:
                self.cache.put(request, reply)
        counts.update(replies=1, prompt_tokens=reply.prompt_tokens, reply_tokens=reply.reply_tokens)
        return reply

    def _decide(self, observation: np.ndarray, mask: np.ndarray, key: int) -> tuple[int, str]:
        messages, counts = [question(observation, mask, self.config)], Counter(moves=1)
        transcript, action = list(messages), None
        for attempt in range(_TRIES):
            reply = self._reply(messages, key, counts)
            counts["asked_again"] = min(attempt, 1)
            transcript.append({"role": "assistant", "content": reply.text})
            try:
                if reply.cut_off:
                    raise PiquetError(_CUT_OFF)
                action = text.parse(reply.text, observation, mask, self.config)
                break
            except PiquetError as error:
                transcript.append({"role": "user", "content": str(error)})
                messages += [{"role": "assistant", "content": reply.text[-_QUOTED:] or "..."}, transcript[-1]]
        counts["random"] = int(action is None)
        if action is None:
            action = int(draw(mask[None].astype(float), np.array([key]))[0])
        with self._lock:
            self.counts.update(counts)
            if self.transcripts:
                line = {
                    "piquet_transcript": 1,
                    "messages": transcript,
                    "action": action,
                    "random": bool(counts["random"]),
                }
                append_lines(self.transcripts, f"{json.dumps(line)}\n".encode())
        return action, reply.text[-_QUOTED:]

    def choose(self, observations: np.ndarray, masks: np.ndarray, keys: np.ndarray) -> np.ndarray:
        actions, rows = masks.argmax(axis=1), np.flatnonzero(masks.sum(axis=1) > 1)
        pool, self.words = ThreadPoolExecutor(self.concurrency), [""] * len(masks)
        try:
            decided = pool.map(self._decide, observations[rows], masks[rows], keys[rows].tolist())
            for row, (action, words) in zip(rows, decided, strict=True):
                actions[row], self.words[row] = action, words
        finally:
            pool.shutdown(cancel_futures=True)
        return actions
