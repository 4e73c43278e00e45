"""What an agent counts of its own work, in a `Counter` called `counts`. A language model's are put into words."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

_SHARE_OF = {"asked_again": "moves", "random": "moves", "cached": "replies"}


def counts_of(agent: Any) -> Counter:
    counts = getattr(agent, "counts", None)
    return counts.copy() if isinstance(counts, Counter) else Counter()


def with_shares(counts: Counter) -> dict[str, float]:
    shares = {f"{name}_share": counts[name] / counts[whole] for name, whole in _SHARE_OF.items() if counts[whole]}
    return {str(name): count for name, count in counts.items()} | shares


def in_words(counts: Mapping[str, float]) -> str:
    if "cached_share" not in counts or "random_share" not in counts:
        return ", ".join(f"{name} {count:,}" for name, count in counts.items())
    return (
        f"of {counts['moves']:,} choices, {counts['asked_again_share']:.1%} were asked for again and "
        f"{counts['random_share']:.1%} were then made at random. It read {counts.get('prompt_tokens', 0):,} tokens and "
        f"wrote {counts.get('reply_tokens', 0):,}; {counts['cached_share']:.1%} of its replies were from the cache"
    )
