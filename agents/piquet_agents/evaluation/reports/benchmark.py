"""A benchmark's result, ranked among the baselines."""

import math
from typing import Any, NamedTuple

from piquet_agents.evaluation.arena import Estimate
from piquet_agents.evaluation.benchmark import EXACT_PACKS, EXPLOITABILITY, PACKS, PROTOCOL, Figure
from piquet_agents.evaluation.counts import in_words
from piquet_agents.evaluation.entries import HISTORY_CRITIC
from piquet_agents.evaluation.reports.page import image, page, table, text
from piquet_agents.evaluation.reports.plots import Bar, interval_bars, new_figure
from piquet_agents.evaluation.seeds import OverSeeds

THIS_RUN = " (this run)"


class Ranking(NamedTuple):
    rows: list[list[str]]  # the first has the headings
    own: int  # the row of this run
    notes: list[str]
    bars: dict[str, Bar]  # of the figure that is ranked
    ranked_by: str


def _text(mean: Estimate, places: int) -> str:
    return f"{mean.mean:.{places}f}" + ("" if mean.ci95 is None else f" ± {mean.ci95:.{places}f}")


def _over_seeds(key: str, figure: Figure) -> str:
    seeds = OverSeeds.stored(figure)
    if key != EXPLOITABILITY:
        return seeds.text(2, "+")
    if figure["method"] == "bound":
        return f"at least {seeds.text(2)}" if seeds.median > 0 else f"no exploit found: {seeds.text(2, '+')}"
    return seeds.text(3) + (" (sampled)" if figure["method"] == "sampled" else "")


def _bar(figure: Figure) -> Bar:
    if "median" in figure:
        return Bar(figure["median"], figure["least"], figure["most"])
    return Bar.around(figure["mean"], figure["ci95"])


def _cell(key: str, figure: Figure, reasons: list[str]) -> str:
    if "missing" in figure:
        if figure["missing"] not in reasons:
            reasons.append(figure["missing"])
        return f"none [{reasons.index(figure['missing']) + 1}]"
    if "median" in figure:
        return _over_seeds(key, figure)
    mean = Estimate(figure["mean"], figure["ci95"])
    if key != EXPLOITABILITY:
        return str(mean)
    if figure["method"] == "bound":
        return f"at least {_text(mean, 2)}" if mean.is_above_zero() else f"no exploit found ({mean})"
    spread = f", s.d. {figure['spread']:.2f}" if "spread" in figure else ""
    return _text(mean, 3) + (f" (sampled{spread})" if figure["method"] == "sampled" else "")


def ranking(result: dict[str, Any] | None, baselines: list[dict[str, Any]], pack: str) -> Ranking:
    """A lower bound that is small may only mean that the responder missed something, so it ranks nothing."""
    own = [result | {"name": result["name"] + THIS_RUN}] if result else []
    entries = [each for each in (*own, *baselines) if pack in each["packs"]]
    is_exact = pack in EXACT_PACKS
    key, sign = (EXPLOITABILITY, 1) if is_exact else ("heuristic", -1)
    keys, heading = [*PROTOCOL["opponents"][pack], EXPLOITABILITY], {EXPLOITABILITY: EXPLOITABILITY}

    def place_of(entry: dict[str, Any]) -> float:
        figure = entry["packs"][pack]["figures"][key]
        return math.inf if "missing" in figure else sign * _bar(figure).value

    entries.sort(key=place_of)
    rows = [["agent", "rank", "seeds", *(heading.get(each, f"against {each}") for each in keys)]]
    reasons, bars = list[str](), {}
    first_with: dict[float, int] = {}  # results that are shown as equal share a rank
    for place, each in enumerate(entries, start=1):
        figures, seeds = each["packs"][pack]["figures"], each["packs"][pack]["seeds"]
        rank = "unranked"
        if "mean" in figures[key]:
            bar = bars[each["name"]] = _bar(figures[key])
            rank = str(first_with.setdefault(round(bar.value, 3 if is_exact else 2), place))
        cells = [_cell(name, figures[name], reasons) for name in keys]
        rows.append([each["name"], rank, str(seeds), *cells])
    ranked_by = f"{key}: lower is better" if is_exact else f"points against {key}: higher is better"
    notes = [f"Ranked by {ranked_by}." + ("" if is_exact else " For exploitability, lower is better.")]
    if any(each.get("history_critic") for each in entries):
        notes.append(HISTORY_CRITIC)
    runs = result["packs"][pack].get("runs", []) if result else []
    notes += [f"{each['agent']}: {in_words(each['counts'])}." for each in runs if "counts" in each]
    notes += [f"[{number}] Not measured: {reason}." for number, reason in enumerate(reasons, start=1)]
    return Ranking(rows, entries.index(own[0]) + 1 if own else -1, notes, bars, ranked_by)


def explanation(result: dict[str, Any]) -> str:
    return (
        f"Points a deal under {result['protocol']['rules']} rules, averaged over the two seats. "
        "With several seeds, a figure is their median and their range. With "
        "one, ± is the 95% interval over the deals played, and a figure without it is exact unless marked. "
        "Exploitability is what a best response wins; “at least” is what a searching response won. "
        f"Rows whose spans overlap may be in the wrong order. The deals' seed was {result['seed']}."
    )


def html_report(result: dict[str, Any], baselines: list[dict[str, Any]]) -> str:
    parts = [f"<p>{text(explanation(result))}"]
    for pack in PACKS:
        if pack in result["packs"]:
            ranked = ranking(result, baselines, pack)
            figure, (axes,) = new_figure(1, 8, 1.2 + 0.3 * len(ranked.bars))
            interval_bars(axes, ranked.bars, ranked.ranked_by, 48, result["name"] + THIS_RUN)
            notes = "<p>" + "<br>".join(map(text, ranked.notes))
            parts += [f"<h2>The {pack} pack</h2>", table(ranked.rows, ranked.own), notes, "<p>" + image(figure)]
        for kind in ("skipped", "failed"):
            if pack in result.get(kind, ()):
                parts.append(f"<h2>The {pack} pack</h2><p>{kind.capitalize()}: {text(result[kind][pack])}")
    return page(result, parts)
