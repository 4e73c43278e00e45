"""Self-play PPO in JAX alone, on the tiny pack. The games step on the CPU, inside `jit` and `scan`."""

import sys
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import piquet_env.jax
from piquet_agents import exploitability

GAMES, STEPS, MINIBATCHES, WIDTH = 128, 32, 8, 64
LEARNING_RATE, CLIP, ENTROPY, GAE_LAMBDA, REWARD_SCALE = 3e-3, 0.2, 0.05, 0.9, 0.1
env = piquet_env.jax.make(pack="tiny", autoreset=True)
Tree = Any


def new_weights(key: jax.Array) -> Tree:
    shapes = [(*env.observation_shape, WIDTH), (WIDTH, WIDTH), (WIDTH, env.num_actions + 1)]
    layers = zip(jax.random.split(key, 3), shapes, (0.05, 0.1, 0.002), strict=True)
    return [(scale * jax.random.normal(each, shape), jnp.zeros(shape[1])) for each, shape, scale in layers]


def network(weights: Tree, observations: Any, masks: Any) -> tuple[jax.Array, jax.Array]:
    """Log probabilities, and the value for the player to move."""
    hidden = observations.astype(jnp.float32)
    for weight, bias in weights[:-1]:
        hidden = jax.nn.relu(hidden @ weight + bias)
    outputs = hidden @ weights[-1][0] + weights[-1][1]
    return jax.nn.log_softmax(jnp.where(masks, outputs[..., 1:], -1e9)), outputs[..., 0]


def rollout(weights: Tree, state: Tree, key: jax.Array) -> tuple[Tree, Tree]:
    """Values are kept for player 0. The game is zero-sum, so player 1's are their negatives."""

    def move(state: Tree, key: jax.Array) -> tuple[Tree, Tree]:
        logs, value = network(weights, state.observation, state.legal_action_mask)
        action, sign = jax.random.categorical(key, logs), 1 - 2 * state.current_player
        after = jax.vmap(env.step)(state, action)
        taken = state.observation, state.legal_action_mask, action, logs[jnp.arange(GAMES), action]
        return after, (taken, sign, (sign * value, REWARD_SCALE * after.rewards[:, 0], after.terminated))

    def back(later: jax.Array, step: Tree) -> tuple[jax.Array, jax.Array]:
        value, reward, ended = step
        target = reward + jnp.where(ended, 0, later)
        return GAE_LAMBDA * target + (1 - GAE_LAMBDA) * value, target

    state, (taken, signs, outcomes) = jax.lax.scan(move, state, jax.random.split(key, STEPS))
    last = (1 - 2 * state.current_player) * network(weights, state.observation, state.legal_action_mask)[1]
    targets = jax.lax.scan(back, last, outcomes, reverse=True)[1]
    return state, (*taken, signs * targets, signs * (targets - outcomes[0]))


def loss(weights: Tree, batch: Tree) -> jax.Array:
    observations, masks, actions, before, targets, advantages = batch
    logs, values = network(weights, observations, masks)
    ratio = jnp.exp(logs[jnp.arange(len(actions)), actions] - before)
    gain = jnp.minimum(ratio * advantages, ratio.clip(1 - CLIP, 1 + CLIP) * advantages)
    return ((values - targets) ** 2 - gain + ENTROPY * (jnp.exp(logs) * logs).sum(axis=1)).mean()


@jax.jit
def iterate(weights: Tree, squares: Tree, state: Tree, key: jax.Array, rate: float) -> Tree:
    def descend(carried: Tree, batch: Tree) -> tuple[Tree, None]:
        """By RMSProp."""
        weights, squares = carried
        slopes = jax.grad(loss)(weights, batch)
        squares = jax.tree.map(lambda mean, slope: 0.95 * mean + 0.05 * slope**2, squares, slopes)
        weights = jax.tree.map(lambda w, slope, mean: w - rate * slope / (mean**0.5 + 1e-5), weights, slopes, squares)
        return (weights, squares), None

    playing, shuffling = jax.random.split(key)
    state, rows = rollout(weights, state, playing)
    order = jax.random.permutation(shuffling, STEPS * GAMES).reshape(MINIBATCHES, -1)
    batches = jax.tree.map(lambda each: each.reshape(-1, *each.shape[2:])[order], rows)
    return *jax.lax.scan(descend, (weights, squares), batches)[0], state


class Agent:
    def __init__(self, weights: Tree):
        self.weights = weights

    def probabilities(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        return np.exp(jax.jit(network)(self.weights, observations, masks)[0])


if __name__ == "__main__":
    iterations = int(sys.argv[1]) if sys.argv[1:] else 250
    first, dealing, *keys = jax.random.split(jax.random.key(0), iterations + 2)
    weights, state = new_weights(first), jax.vmap(env.init)(jax.random.split(dealing, GAMES))
    squares = jax.tree.map(jnp.zeros_like, weights)
    print(f"Before: exploitability {exploitability(Agent(weights), pack='tiny').exploitability:.2f}")
    for done, key in enumerate(keys):
        weights, squares, state = iterate(weights, squares, state, key, LEARNING_RATE * (1 - done / iterations))
    print(f"After: exploitability {exploitability(Agent(weights), pack='tiny').exploitability:.2f}")
