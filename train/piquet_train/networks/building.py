"""The network that a run's settings ask for, or that a file names, tried before any training."""

import copy
from os import PathLike
from typing import Any

import numpy as np
import torch
from torch import nn

from piquet_agents.base import Policy
from piquet_agents.neural import judge
from piquet_agents.neural.agent import as_stored
from piquet_agents.neural.features import SCORES
from piquet_agents.specs import split_spec
from piquet_agents.storage import Tensors, read_tensors, trained_for
from piquet_env._support.callbacks import signature_of
from piquet_env._support.checks import brief, unknown
from piquet_env._support.plugins import users_code, users_object
from piquet_env.actions import FIRST_DISCARD
from piquet_env.batch import BatchEnv
from piquet_env.config import Config
from piquet_env.errors import PiquetError, UserCodeError
from piquet_train.networks import NETWORK_FILES
from piquet_train.networks.contract import ModuleAgent, Network
from piquet_train.networks.devices import device_named, seeded
from piquet_train.networks.plain import PlainNetwork
from piquet_train.networks.privileged import Privileged
from piquet_train.networks.suit import SuitNetwork
from piquet_train.settings import NetworkSettings

_PROBED = 5  # games, which is no size that an output could have by chance


def _module_class(settings: NetworkSettings) -> tuple[type[nn.Module], dict[str, Any]]:
    """With its arguments."""
    if spec := getattr(settings, "network", ""):
        path, arguments = split_spec(spec)
        return _checked_class(users_object(path, "the network"), path), arguments
    if getattr(settings, "track", "open") == "plain":
        return PlainNetwork, {}
    return SuitNetwork, {name: getattr(settings, name) for name in ("suit_width", "table_width", "blocks")}


def _checked_class(kind: Any, path: str) -> type[nn.Module]:
    if not (isinstance(kind, type) and issubclass(kind, nn.Module)):
        raise PiquetError(f"the network {path} must be a subclass of torch.nn.Module, not {brief(kind)}")
    return kind


def _built(kind: type[nn.Module], config: Config, arguments: dict[str, Any]) -> nn.Module:
    parameters = list(signature_of(kind).parameters.values())[1:]
    if not any(each.kind == each.VAR_KEYWORD for each in parameters):
        for name in arguments.keys() - {each.name for each in parameters}:
            raise unknown(f"argument of {kind.__name__}", name, [each.name for each in parameters])
    with users_code(f"{kind.__name__}(config)"):
        module = kind(config, **arguments)
    if not any(each.requires_grad for each in module.parameters()):
        raise PiquetError(f"the network {kind.__name__} has no parameters to train")
    return module


def _check_outputs(outputs: Any, network: Network, hands: bool) -> None:
    name, config = type(network.module).__name__, network.config
    if not isinstance(outputs, tuple | list) or len(outputs) < 2 or not all(map(torch.is_tensor, outputs)):
        raise PiquetError(
            f"{name}.forward must return two tensors, the logits and the values, not {brief(type(outputs))}"
        )
    logits, values, *rest = outputs
    widths = (FIRST_DISCARD, SCORES) if getattr(network.module, "scores_cards", False) else (config.num_actions,)
    if logits.shape not in [(_PROBED, width) for width in widths]:
        hint = (
            ": if they score cards and calls, set scores_cards = True" if logits.shape[1:] == (FIRST_DISCARD,) else ""
        )
        raise PiquetError(
            f"for {_PROBED} observations {name}'s logits must have shape {(_PROBED, widths[0])}, "
            f"not {tuple(logits.shape)}{hint}"
        )
    if values.shape not in ((_PROBED,), (_PROBED, 1)):
        raise PiquetError(
            f"for {_PROBED} observations {name}'s values must have shape {(_PROBED,)}, not {tuple(values.shape)}"
        )
    for what, output in (("logits", logits), ("values", values)):
        if not output.isfinite().all():
            raise PiquetError(f"{name}'s {what} are NaN or infinite before any training. It need not mask its logits")
    if hands and not rest:
        raise PiquetError(f"hand_loss needs a third output, which {name} does not give")


@torch.no_grad()
def _check_rows_are_independent(network: Network) -> None:
    """Otherwise it would be no policy: what it did in one game would depend on the others in its batch."""
    batch = BatchEnv(_PROBED, config=network.config)
    step = batch.reset()
    for moves in range(1, _PROBED):  # each game is at another stage, so their tokens have other lengths
        step = batch.step(step.action_mask.argmax(axis=1), where=np.arange(_PROBED) >= moves)
    alone, among = (
        network.outputs(network.encode(step.observation[:rows], step.action_mask[:rows] != 0))[0][0]
        for rows in (1, _PROBED)
    )
    if (alone - among).abs().max() > 1e-3 * among.abs().max() + 1e-6:
        raise PiquetError(
            f"{type(network.module).__name__}'s logits for one observation are random, or depend on the others in its "
            "batch. A network on tokens must use their lengths to leave the padding out"
        )


def _try_out(network: Network, seed: int, critic: str = "observation", hands: bool = False) -> None:
    """Forwards and backwards, early in a deal and later. A copy is tried, so that no statistic of its own moves."""
    batch = BatchEnv(_PROBED, config=network.config)
    step, name = batch.reset(), type(network.module).__name__
    with users_code(f"{name}.forward"), seeded(seed, 3):
        with torch.no_grad():  # a lazy module takes its shape now
            network.call(network.encode(step.observation, step.action_mask != 0), pad=False)
        tried = Network(copy.deepcopy(network.module), network.config, network.precision)
        for _ in range(3):
            inputs = tried.encode(step.observation, step.action_mask != 0)
            outputs = tried.call(inputs, Privileged.of(batch.games, network.config, critic), pad=False)
            _check_outputs(outputs, network, hands)
            (outputs[0].float().sum() + outputs[1].float().sum()).backward()
            for _ in range(3):
                step = batch.step(step.action_mask.argmax(axis=1))


def _suits_bfloat16(module: nn.Module) -> bool:
    """Recurrent layers and attention gain little from it on a CPU."""
    weighted = [each for each in module.modules() if list(each.parameters(recurse=False))]
    return getattr(module, "suits_bfloat16", all(isinstance(each, nn.Linear | nn.LayerNorm) for each in weighted))


def _start_from(network: Network, path: str) -> None:
    header, weights = read_tensors(path, *NETWORK_FILES)
    trained = trained_for(path, header, network.config)
    track = {"weights": "open", "plain weights": "plain"}.get(header["format"])
    if track and not isinstance(network.module, SuitNetwork if track == "open" else PlainNetwork):
        raise PiquetError(f"{path} is a network of the {track} track: set track to that")
    try:
        # A discard judge would go stale as the policy moves.
        network.restore({name: each for name, each in weights.items() if track != "open" or name not in judge.NAMES})
    except RuntimeError:
        remedies = {
            "open": f"the widths and blocks to {header.get('shape')}",
            "plain": f"discard to {trained.discard!r}",
        }
        remedy = remedies[track] if track else f"network to {header.get('network')}, with {header.get('arguments')}"
        raise PiquetError(f"{path} has another shape: set {remedy}") from None


def new_network(settings: NetworkSettings, config: Config, salt: int = 0) -> Network:
    """Another `salt` gives other first weights."""
    kind, arguments = _module_class(settings)
    with seeded(settings.seed, salt):
        module = _built(kind, config, arguments)
    network = Network(module.to(device_named(settings.device)), config, "float32", arguments)
    is_users = bool(getattr(settings, "network", ""))
    if is_users:
        _try_out(
            network,
            settings.seed + salt,
            getattr(settings, "critic", "observation"),
            bool(getattr(settings, "hand_loss", 0)),
        )
        with users_code(f"{kind.__name__}.forward"), seeded(settings.seed):
            _check_rows_are_independent(network)
    if settings.precision != "auto" or _suits_bfloat16(module):
        network.precision = settings.precision
    if is_users and network.dtype != torch.float32:
        try:
            _try_out(network, settings.seed)
        except UserCodeError:
            if settings.precision != "auto":
                raise
            network.precision = "float32"
    if settings.initial_weights:
        _start_from(network, settings.initial_weights)
    return network


def stored_network(path: str | PathLike, header: dict[str, Any], weights: Tensors, config: Config) -> Network:
    """From a file of module weights. Nothing that it names is called, unless it is a subclass of `nn.Module`."""
    name, arguments = header.get("network"), header.get("arguments")
    if not isinstance(name, str) or not isinstance(arguments, dict):
        raise PiquetError(f"{path} is damaged: it does not name its network")
    kind = _checked_class(users_object(name, f"the network of {path}", only_a_class=True), name)
    with seeded(0):
        network = Network(_built(kind, config, arguments), config, arguments=arguments)
    try:
        network.restore(weights)
    except RuntimeError as error:
        raise PiquetError(
            f"{name} has changed since {path} was trained: {' '.join(str(error).split())[:300]}"
        ) from None
    return network


def stored_module(
    path: str | PathLike, header: dict[str, Any], weights: Tensors, config: Config, seed: int | None, temperature: float
) -> Policy:
    trained = config.but(discard=trained_for(path, header, config).discard)
    return as_stored(ModuleAgent(stored_network(path, header, weights, trained), seed, temperature), header, config)
