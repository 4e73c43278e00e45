"""`hf` on a small random model, and both agents on a real one if it can be had."""

import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import suppress
from itertools import islice

import numpy as np
import pytest
import torch

from helpers import view, walk
from piquet_agents import arena, load
from piquet_env import Config, PiquetError, State, action_name, text

pytestmark = pytest.mark.slow
REAL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def small_model(longest=4096):
    from tokenizers import Tokenizer, models, pre_tokenizers, trainers
    from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

    pieces = Tokenizer(models.BPE())
    pieces.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    trainer = trainers.BpeTrainer(
        vocab_size=600, special_tokens=["<end>"], initial_alphabet=pre_tokenizers.ByteLevel.alphabet()
    )
    pieces.train_from_iterator([text.rules(Config())], trainer)
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=pieces, eos_token="<end>")
    tokenizer.chat_template = "{{ messages[0]['content'] }}<end>"
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    model = LlamaForCausalLM(
        LlamaConfig(vocab_size=600, max_position_embeddings=longest, initializer_range=0.3, **sizes)
    )
    for each in (tokenizer, model):
        each.save_pretrained("model")
    return tokenizer, model.eval()


def test_its_probabilities_are_the_likelihoods_of_the_whole_answers():
    (tokenizer, model), config = small_model(), Config(pack="small")
    games = [game.clone() for game in islice(walk(State(1, config=config)), 6)]
    shown = [game.observe_with_mask(game.player) for game in games]
    found = load("hf:model=model", config=config).probabilities(*map(np.array, zip(*shown, strict=True)))
    for game, position, chances in zip(games, shown, found, strict=True):
        prompt = f"{text.rules(config)}\n\nYou are playing this game.\n{text.describe(*position, config)}<end>Answer:"
        first, logs = tokenizer.encode(prompt), []
        for action in game.legal_actions():
            answer = tokenizer.encode(f" {action_name(action, view(game).hand, 'small').removeprefix('discard ')}<end>")
            with torch.no_grad():
                given = model(torch.tensor([first + answer])).logits[0, len(first) - 1 : -1].log_softmax(1)
            logs.append(given[range(len(answer)), answer].sum())
        assert np.log(chances[game.legal_actions()]) == pytest.approx(
            torch.stack(logs).log_softmax(0).numpy(), abs=1e-2
        )


def test_a_model_that_cannot_read_the_rules_is_refused():
    small_model(longest=64)
    with pytest.raises(PiquetError, match="64 tokens at most"):
        load("hf:model=model")


def test_a_real_server_plays_two_deals():
    from huggingface_hub import snapshot_download

    try:
        snapshot_download(REAL, allow_patterns=["*.json", "*.txt", "model.safetensors"])
    except Exception as error:
        pytest.skip(f"the model cannot be had: {error}")
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    words = [sys.executable, "-m", "transformers.cli.transformers", "serve", REAL, "--host", "127.0.0.1"]
    words += ["--port", str(port), "--dtype", "float32"]  # many CPUs only emulate the model's own bfloat16
    with subprocess.Popen(words) as server:
        try:
            while server.poll() is None:
                with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/health"):
                    break
                time.sleep(0.5)
            spec = f"llm:model={REAL},url=http://127.0.0.1:{port}/v1,max_tokens=4,concurrency=1"
            counts = arena([spec, "heuristic"], 2, pack="tiny", declarations="auto").counts[0]
        finally:
            server.terminate()
    assert counts["replies"] >= counts["moves"] >= 4
    assert counts["prompt_tokens"] > 700 * counts["replies"]
