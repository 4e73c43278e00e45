"""`hf`: a local `transformers` model, whose policy is its likelihood of each legal answer.

Sequences that start alike are merged into a tree, which the model reads in one pass: each token attends only to its own
ancestors. The rules, with which all start, are read once and kept.
"""

from collections.abc import Iterator

import numpy as np

from piquet_agents.base import Policy
from piquet_agents.language.prompt import preamble, question
from piquet_agents.neural.agent import softened
from piquet_env._support.checks import check_float, require
from piquet_env.actions import action_name
from piquet_env.config import Config
from piquet_env.errors import PiquetError
from piquet_env.text.description import ANSWER
from piquet_env.view import View

_TOKENS_AT_ONCE, _REMEMBERED = 384, 300_000
Tokens = tuple[int, ...]
Pair = tuple[Tokens, Tokens]  # a prompt and an answer


class _Tree:
    def __init__(self) -> None:
        self.nodes: dict[tuple[int, int], int] = {}  # by parent and token; a root's parent is -1
        self.paths: list[list[int]] = []

    def add(self, tokens: Tokens) -> None:
        path = [-1]
        for token in tokens:
            path.append(self.nodes.setdefault((path[-1], token), len(self.nodes)))
        self.paths.append(path[1:])

    def ancestry(self) -> np.ndarray:
        """[nodes, nodes]: whether the column is the row, or comes before it on its path."""
        sees = np.eye(len(self.nodes), dtype=bool)
        for (parent, _), node in self.nodes.items():
            if parent >= 0:
                sees[node] |= sees[parent]
        return sees


class LocalModelAgent(Policy):
    cheap = False

    def __init__(
        self, config: Config, seed: int | None = 0, model: str = "", temperature: float = 1, device: str = "cpu"
    ):
        super().__init__(config, seed)
        self.temperature, self.name = check_float("temperature", temperature), str(model)
        if not model:
            raise PiquetError("hf needs its model, as in hf:model=NAME")
        torch, transformers = require("torch", "hf"), require("transformers", "hf")
        try:
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(self.name, trust_remote_code=False)
            self.model = transformers.AutoModelForCausalLM.from_pretrained(
                self.name, dtype=torch.float32, use_safetensors=True, trust_remote_code=False
            ).to(device)
        except (OSError, ValueError, RuntimeError) as error:
            raise PiquetError(f"cannot load the model {model}: {' '.join(str(error).split())[:300]}") from None
        probes = [self._tokens(preamble(config) + each) for each in ("Deal", "You")]
        shared = next(at for at, (one, other) in enumerate(zip(*probes, strict=False)) if one != other)
        self.rules = probes[0][: shared - 1]  # the last token could merge with what follows
        self._check_length(len(self.rules))
        with torch.inference_mode():
            self.past = self.model(torch.tensor([self.rules], device=device), logits_to_keep=1).cache
        self._known: dict[bytes, np.ndarray] = {}
        self._check_the_tree([(each[len(self.rules) :], self._answer("pass")) for each in probes])

    def _tokens(self, message: str) -> Tokens:
        if not self.tokenizer.chat_template:
            return tuple(self.tokenizer.encode(f"{message}\n{ANSWER}"))
        messages = [{"role": "user", "content": message}]
        chat = self.tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True)
        return tuple(self.tokenizer.encode(chat + ANSWER, add_special_tokens=False))

    def _answer(self, words: str) -> Tokens:
        """With its end, as one discard can be the start of another."""
        end = self.tokenizer.eos_token if self.tokenizer.chat_template else "\n"
        return tuple(self.tokenizer.encode(f" {words.removeprefix('discard ')}{end}", add_special_tokens=False))

    def _check_length(self, tokens: int) -> None:
        if tokens > (most := getattr(self.model.config, "max_position_embeddings", tokens)):
            raise PiquetError(f"{self.name} reads {most:,} tokens at most, and this game needs {tokens:,} or more")

    def _check_the_tree(self, pairs: list[Pair]) -> None:
        """A model with a sliding window or a recurrent state might not obey the tree's mask."""
        torch, (prompt, answer) = require("torch", "hf"), pairs[-1]
        with torch.inference_mode():
            whole = torch.tensor([self.rules + prompt + answer[:-1]], device=self.model.device)
            logs = self.model(whole, logits_to_keep=len(answer)).logits[0].log_softmax(dim=1)
        try:
            agrees = abs(list(self._scores(pairs))[-1] - logs[range(len(answer)), list(answer)].sum().item()) < 1e-2
        except (RuntimeError, ValueError, AttributeError):
            agrees = False
        if not agrees:
            raise PiquetError(f"{self.name} has no ordinary causal attention: serve it, and play it as llm")

    def _read(self, tree: _Tree, answers: list[Tokens]) -> list[float]:
        """The log-likelihood of the answer that ends each of the tree's paths."""
        torch, device, sees = require("torch", "hf"), self.model.device, tree.ancestry()
        self._check_length(len(self.rules) + max(map(len, tree.paths)))
        mask = np.where(np.pad(sees, ((0, 0), (len(self.rules), 0)), constant_values=True), 0, -np.inf)
        predictors = [path[-len(answer) :] for path, answer in zip(tree.paths, answers, strict=True)]
        wanted = np.unique(np.concatenate(predictors))
        with torch.inference_mode():
            try:
                logits = self.model(
                    torch.tensor([[token for _, token in tree.nodes]], device=device),
                    attention_mask=torch.tensor(mask[None, None], dtype=torch.float32, device=device),
                    position_ids=torch.tensor(len(self.rules) - 1 + sees.sum(axis=1)[None], device=device),
                    cache=self.past,
                    logits_to_keep=torch.tensor(wanted, device=device),
                ).logits
            finally:
                self.past.crop(len(self.rules) - self.past.get_seq_length())
            logs = logits[0].log_softmax(dim=1).cpu().numpy()
        return [
            logs[wanted.searchsorted(nodes), answer].sum() for nodes, answer in zip(predictors, answers, strict=True)
        ]

    def _scores(self, pairs: list[Pair]) -> Iterator[float]:
        tree, answers = _Tree(), []
        for place, (prompt, answer) in enumerate(pairs, start=1):
            tree.add(prompt + answer[:-1])
            answers.append(answer)
            if place == len(pairs) or len(tree.nodes) > _TOKENS_AT_ONCE + len(prompt):
                yield from self._read(tree, answers)
                tree, answers = _Tree(), []

    def _pairs(self, observation: np.ndarray, mask: np.ndarray) -> list[Pair]:
        hand, prompt = View(observation, config=self.config).hand, question(observation, mask, self.config)["content"]
        tokens = self._tokens(prompt)[len(self.rules) :]
        return [
            (tokens, self._answer(action_name(int(each), hand, self.config.pack_name))) for each in np.flatnonzero(mask)
        ]

    def policy(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        names = [row.tobytes() + np.packbits(mask).tobytes() for row, mask in zip(observations, masks, strict=True)]
        logits = np.where(masks, 0, -np.inf)
        with self._lock:
            if len(self._known) > _REMEMBERED:
                self._known.clear()
            asked = np.flatnonzero(masks.sum(axis=1) > 1)
            new = {names[row]: row for row in asked if names[row] not in self._known}
            pairs = {name: self._pairs(observations[row], masks[row]) for name, row in new.items()}
            ordered = sorted({pair for each in pairs.values() for pair in each})
            scores = dict(zip(ordered, self._scores(ordered), strict=True))
            self._known |= {name: np.array([scores[pair] for pair in each]) for name, each in pairs.items()}
            for row in asked:
                logits[row, masks[row]] = self._known[names[row]]
        return softened(logits, self.temperature)
