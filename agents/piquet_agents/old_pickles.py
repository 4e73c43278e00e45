"""The migration of Gymnasium environments that release 0.1.0 pickled together with their opponents."""

import pickle
from os import PathLike
from typing import Any

_HOMES = {
    "piquet_agents.discards": "piquet_agents.discard_modes",
    "piquet_agents.expert": "piquet_agents.search.expert",
    "piquet_agents.ismcts": "piquet_agents.search.ismcts",
    "piquet_agents.network": "piquet_agents.neural.architecture",
    "piquet_agents.neural": "piquet_agents.neural.agent",
    "piquet_agents.pimc": "piquet_agents.search.pimc",
    "piquet_agents.tabular": "piquet_agents.tabular.agent",
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        return super().find_class(_HOMES.get(module, module), name)


def load_old_pickle(path: str | PathLike) -> Any:
    """Open a pickle of release 0.1.0 that holds a search agent, a network or a table. Other pickles need no help.

    **It is `pickle.load`, which runs code:** name only a file that you trust.

    Args:
        path: The file.

    Returns:
        What was pickled.
    """
    with open(path, "rb") as file:
        return _Unpickler(file).load()
