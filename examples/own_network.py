"""A GRU that reads the deal as tokens, trained over three seeds and drawn beside the baselines.

python examples/own_network.py [DECISIONS]
"""

import sys
from pathlib import Path

import torch
from torch import Tensor, nn

from piquet_agents import compare
from piquet_env import Config
from piquet_train import sweep


class Gru(nn.Module):
    takes_history = True  # so `forward` gets tokens and their lengths

    def __init__(self, config: Config, width: int = 48):
        super().__init__()
        self.fields = nn.ModuleList(nn.Embedding(size, width) for size in config.token_sizes)
        self.gru = nn.GRU(width, width, batch_first=True)
        self.head = nn.Sequential(nn.Linear(2 * width, 128), nn.ReLU(), nn.Linear(128, config.num_actions + 1))

    def forward(self, tokens: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        states, _ = self.gru(sum(embed(tokens[..., field]) for field, embed in enumerate(self.fields)))
        real = torch.arange(tokens.shape[1], device=tokens.device) < lengths[:, None]
        last, total = states[torch.arange(len(tokens)), lengths - 1], (states * real[..., None]).sum(dim=1)
        outputs = self.head(torch.cat([last, total / 4], dim=1))
        return outputs[:, 1:], outputs[:, 0]


if __name__ == "__main__":
    steps = int(float(sys.argv[1])) if sys.argv[1:] else 600_000
    Path("gru.toml").write_text(f"""
        algorithms = ["ppo"]
        network = "own_network:Gru"
        name = "ppo with a GRU"
        seeds = [1, 2, 3]
        steps = {steps}
        eval_every = {steps // 5}
        exploitability = true
        report_deals = 0
        environment.pack = "tiny"
    """)
    for run, reason in sweep("gru.toml", "runs/gru")["failed"].items():
        sys.exit(f"{run}: {reason}")
    for entry in compare("runs/gru", baselines=["plain"])["games"][0]["entries"]:
        print("{}: {median:.3f} ({least:.3f} to {most:.3f})".format(entry["name"], **entry["exploitability"]))
