"""Names of a package that are imported on first use, because they are slow or need an extra."""

from collections.abc import Callable
from typing import Any

from piquet_env._support.checks import require


def lazy_names(package: str, extra: str, homes: dict[str, str]) -> Callable[[str], Any]:
    """The package's `__getattr__`. `homes` gives each name's module in the package, or is the name of one."""

    def find(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        module = require(f"{package}.{homes[name]}", extra)
        return module if homes[name] == name else getattr(module, name)

    return find
