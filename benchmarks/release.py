"""This checkout beside release 0.1.0: the time to compile. It needs the git history."""

import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from common import ROOT, main, python, row

RELEASE = "56ffb37"
FIRST_USE = """
import time
from piquet_env import piquet_v0
env = piquet_v0.env()
env.reset(seed=0)
env.step(env.last()[0]["action_mask"].argmax())
first = time.process_time()
from piquet_agents import load
agent, game = load("EXPERT:threads=1"), env.game
while not game.is_over():
    game.step(agent.act(game.observe(game.player)[None], game.action_mask()[None])[0])
print({"the environment": first, "expert, after that": time.process_time() - first})
"""


@contextmanager
def _trees() -> Iterator[list[tuple[Path, Path]]]:
    """The release and this checkout, each with an empty cache."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["git", "archive", RELEASE, "--output", f"{folder}/release.tar"], cwd=ROOT, check=True)
        shutil.unpack_archive(f"{folder}/release.tar", f"{folder}/release")
        yield [(Path(folder, "release"), Path(folder, "then")), (ROOT, Path(folder, "now"))]


def _figures(code: str, tree: Path, cache: Path) -> dict[str, float]:
    path = os.pathsep.join(str(tree / part) for part in ("", "agents", "train", "benchmarks"))
    code = code.replace("EXPERT", "expert-1" if tree == ROOT else "expert")
    done = python(code, cwd=tree, env=os.environ | {"PYTHONPATH": path, "NUMBA_CACHE_DIR": str(cache)})
    return json.loads(done.stdout.replace("'", '"'))


def first_use() -> None:
    """seconds of CPU with an empty cache, and with a full one: the release, this checkout, and their ratio"""
    with _trees() as trees:
        for cache in ("empty", "full"):
            then, now = (_figures(FIRST_USE, *tree) for tree in trees)
            for name in then:
                row(name, cache, f"{then[name]:.1f}", f"{now[name]:.1f}", f"{now[name] / then[name]:.2f}")


if __name__ == "__main__":
    main(first_use)
