import json
import os
import sys

import pytest
from hypothesis import HealthCheck, settings

# Tests run side by side, each on one thread.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # keeps the tests' own Ray cluster on the loopback address
os.environ["RAY_worker_niceness"] = "0"  # or the tests beside them would starve its workers
settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def as_the_command_does():
    from piquet_env._support.memory import keep_freed_memory

    keep_freed_memory()


@pytest.fixture(autouse=True)
def own_folders(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())  # the command adds its folder
    monkeypatch.setenv("PIQUET_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "cache"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")


@pytest.fixture
def piquet(capsys):
    """Run the command here. It gives the JSON or the text or, with `fails`, the one line of error."""
    from piquet_cli.main import main

    def run(*words, fails=False):
        capsys.readouterr()
        status = main([str(word) for word in words])
        out, err = capsys.readouterr()
        assert status == (2 if fails else 0), err
        if fails:
            lines = [line for line in err.splitlines() if not line.startswith("piquet-env: compiling")]
            assert len(lines) == 1, err
            return lines[0]
        return json.loads(out) if "--json" in words else out

    return run
