"""Plain MaskablePPO on the Gymnasium environment. A stock network needs `discard="cards"` on the full pack."""

import gymnasium
from both_seats import report
from sb3_contrib import MaskablePPO

import piquet_env  # noqa: F401  (registers the environment)

env = gymnasium.make("piquet_env/Piquet-v0", opponent="random", pack="tiny", discard="cards", stake=0.05)
model = MaskablePPO("MlpPolicy", env, n_steps=512, seed=0).learn(4096)
report(
    lambda observation, masks: model.predict(observation, action_masks=masks, deterministic=True)[0],
    pack="tiny",
    discard="cards",
)
