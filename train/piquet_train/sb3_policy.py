"""A MaskablePPO policy in which a discard set's logit is built from those of its cards, and SB3 files as agents."""

import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from torch import Tensor

from piquet_agents.base import Policy, as_distribution
from piquet_agents.discard_modes import in_mode
from piquet_agents.neural.agent import network_agent, softened
from piquet_agents.neural.architecture import Shape
from piquet_env._support.checks import as_array, check_float
from piquet_env.actions import FIRST_DISCARD
from piquet_env.config import Config
from piquet_env.errors import PiquetError
from piquet_env.view import checked_observations
from piquet_train.networks.contract import Network
from piquet_train.networks.distribution import MaskedDistribution
from piquet_train.networks.suit import SuitNetwork


class PiquetPolicy(MaskableActorCriticPolicy):
    """[Our network](../training.md#the-network) as a MaskablePPO policy. Give the last four arguments in
    `policy_kwargs`.

    Args:
        observation_space: From SB3.
        action_space: From SB3.
        lr_schedule: From SB3.
        options: The environment's, as a dict or a `Config`. Our action spaces carry them, so they are needed only if a
            wrapper has replaced that.
        shape: Changes to `suit_width`, `table_width` and `blocks`.
        precision: `"float32"`, `"bfloat16"` or `"auto"`.
        **named: For SB3's own policy class.

    Raises:
        PiquetError: The spaces do not fit the options.
    """

    def __init__(
        self,
        observation_space: Any,
        action_space: Any,
        lr_schedule: Any,
        options: dict[str, Any] | Config | None = None,
        shape: dict[str, int] | None = None,
        precision: str = "auto",
        **named: Any,
    ):
        options = options.options() if isinstance(options, Config) else options  # SB3 stores them in its file
        by_cards = action_space.n == FIRST_DISCARD
        carried = getattr(action_space, "options", None)
        # With a card for each action, every pack has the same spaces.
        self.knows_pack = options is not None or carried is not None or not by_cards
        self.config = config = Config.of(
            **(carried or {}) | (options or {}) | {"discard": "cards" if by_cards else "set"}
        )
        fits = (observation_space.shape, action_space.n) == ((config.observation_size,), config.num_actions)
        if not fits or (carried is not None and Config.of(**carried).pack != config.pack):
            raise PiquetError("give PiquetPolicy the environment's options: policy_kwargs={'options': {...}}")
        self._ours = {"options": options, "shape": shape, "precision": precision}
        self._shape = Shape(**(shape or {}) | {"seats": config.seats})
        super().__init__(observation_space, action_space, lr_schedule, **named)

    def _build(self, lr_schedule: Any) -> None:
        module = SuitNetwork.shaped(self.config, self._shape)
        self.network = torch.nn.ModuleDict({"layers": module})  # as saved models name its weights
        self.wrapped = Network(module, self.config, str(self._ours["precision"]))
        self.optimizer = self.optimizer_class(self.parameters(), lr=lr_schedule(1), **self.optimizer_kwargs)  # type: ignore[call-arg]

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | self._ours

    def _run(self, observations: Any, action_masks: Any) -> tuple[MaskedDistribution, Tensor]:
        if action_masks is None:
            raise PiquetError("PiquetPolicy needs action_masks")
        observation = checked_observations(observations.cpu().numpy(), self.config)
        masks = (
            action_masks.cpu().numpy() if isinstance(action_masks, Tensor) else as_array("action masks", action_masks)
        ) > 0
        if masks.size != len(observation) * self.config.num_actions:
            raise PiquetError(f"action masks must have shape ({len(observation)}, {self.config.num_actions})")
        masks = np.ascontiguousarray(masks.reshape(len(observation), -1))
        inputs = self.wrapped.encode(observation, masks)
        scores, values, _ = self.wrapped.outputs(inputs)
        legal, slots, allowed = map(self.wrapped.tensor, (inputs.legal, inputs.slots, masks))
        return MaskedDistribution.with_sets(scores, legal, slots, self.config.pack_name, allowed), values[:, None]

    def _choose(self, policy: MaskedDistribution, deterministic: bool) -> Tensor:
        if deterministic:
            return policy.best()
        return torch.as_tensor(policy.sample(torch.randint(2**63 - 1, (policy.size,)).numpy()), device=self.device)

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        policy, values = self._run(obs, action_masks)
        actions = self._choose(policy, deterministic)
        return actions, values, policy.log_prob(actions)

    def _predict(self, observation: Any, deterministic: bool = False, action_masks: Any = None) -> Tensor:  # type: ignore[override]
        return self._choose(self._run(observation, action_masks)[0], deterministic)

    def evaluate_actions(self, obs: Tensor, actions: Tensor, action_masks: Any = None) -> tuple[Tensor, Tensor, Tensor]:
        policy, values = self._run(obs, action_masks)
        return values, policy.log_prob(actions), policy.entropy()

    def predict_values(self, obs: Any) -> Tensor:
        # SB3 passes no mask here, which costs the critic only its hint of the best legal call.
        return self._run(obs, np.zeros((len(obs), self.config.num_actions), bool))[1]

    def get_distribution(self, obs: Any, action_masks: Any = None) -> Any:
        logits = self._run(obs, action_masks)[0].dense(self.config.num_actions)
        distribution = self.action_dist.proba_distribution(action_logits=logits)
        distribution.apply_masking(action_masks)
        return distribution


class _AnyPolicy(Policy):
    def __init__(self, config: Config, seed: int | None, policy: Any, temperature: float):
        super().__init__(config, seed)
        self.sb3, self.temperature = policy, check_float("temperature", temperature)

    def policy(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        with torch.no_grad():
            logits = self.sb3.get_distribution(torch.as_tensor(observations), masks).distribution.logits
        return as_distribution(softened(np.where(masks, logits.numpy(), -np.inf), self.temperature), masks)


def _instead_of_stored(path: Path) -> dict[str, Any]:
    """SB3 pickles a policy's class as its import path. Ours is supplied, so that no file depends on where it is."""
    with zipfile.ZipFile(path) as archive:
        ours = json.loads(archive.read("data"))["policy_class"].get("__module__", "").startswith("piquet_train.")
    return {"n_steps": 2, "n_envs": 1} | ({"policy_class": PiquetPolicy} if ours else {})


def load_zip(path: Path, config: Config, seed: int | None, temperature: float) -> Policy:
    """A saved MaskablePPO model as an agent. Its format is pickle: name only files that you trust."""
    if not zipfile.is_zipfile(path) or "policy.pth" not in zipfile.ZipFile(path).namelist():
        raise PiquetError(f"{path} is truncated, or is not a Stable-Baselines3 model")
    try:
        policy: Any = MaskablePPO.load(path, device="cpu", custom_objects=_instead_of_stored(path)).policy
    except Exception as error:
        raise PiquetError(f"{path} is not a MaskablePPO model that loads: {error}") from None
    trained = config.but(discard="cards" if policy.action_space.n == FIRST_DISCARD else "set")
    fits = (policy.observation_space.shape, policy.action_space.n) == ((trained.observation_size,), trained.num_actions)
    ours = isinstance(policy, PiquetPolicy)
    carried = getattr(policy.action_space, "options", None)
    known = policy.config if ours and policy.knows_pack else config if carried is None else Config.of(**carried)
    if not fits or known.pack_name != config.pack_name:
        raise PiquetError(f"{path} was not trained for the {config.pack_name} pack")
    if ours and policy.config.pack_name == config.pack_name:
        return network_agent(
            config, trained.discard, policy.wrapped.module.shape, policy.wrapped.state(), seed, temperature
        )
    return in_mode(_AnyPolicy(trained, seed, policy, temperature), config)
