"""Cards, calls, positions and rules in words, read and written."""

from typing import TYPE_CHECKING

from piquet_env._support.lazy import lazy_names

if TYPE_CHECKING:
    from piquet_env.text.description import describe
    from piquet_env.text.replies import parse
    from piquet_env.text.rulebook import rules

__all__ = ["describe", "parse", "rules"]
# Lazily, as they need the rest of the package, which needs `text.cards`.
__getattr__ = lazy_names(__name__, "", {"describe": "description", "parse": "replies", "rules": "rulebook"})
