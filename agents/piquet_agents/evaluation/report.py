"""A result of protocol 1 beside the baselines, as one self-contained web page."""

from typing import Any

from piquet_agents.evaluation.arena import Estimate
from piquet_agents.evaluation.page import image, page, table, text
from piquet_agents.evaluation.plots import interval_bars, new_figure
from piquet_agents.evaluation.protocol import PACKS, PROTOCOL


def _is_sampled(result: dict[str, Any]) -> bool:
    """Results of release 0.1.0 do not say, and counted the choices of every search agent."""
    return result.get("method", "sampled" if result["kind"] == "search" else "exact") == "sampled"


def exploitability_text(result: dict[str, Any]) -> str:
    if "exact" in result and _is_sampled(result):
        spread = f", s.d. {result['spread']:.2f}" if "spread" in result else ""
        return f"{result['exact']['exploitability']:.2f} (sampled: {PROTOCOL['repeats']} repeats{spread})"
    if "exact" in result:
        return f"{result['exact']['exploitability']:.4f}"
    if "bound" in result:
        bound = Estimate(result["bound"]["lower_bound"], result["bound"]["ci95"])
        return f"at least {bound}" if bound.is_above_zero() else f"no exploit found ({bound})"
    return ""


def table_rows(results: list[dict[str, Any]], pack: str) -> list[list[str]]:
    """Headings, and a row for each result that has this pack."""
    opponents = PROTOCOL["opponents"][pack]
    rows = [["agent", *(f"against {name}" for name in opponents), "exploitability", "ms a decision"]]
    for each in results:
        if result := each["packs"].get(pack):
            margins = [str(Estimate(**result["versus"][name])) for name in opponents]
            rows.append([each["name"], *margins, exploitability_text(result), f"{result['ms_per_decision']:.3f}"])
    return rows


def _plot(results: list[dict[str, Any]], pack: str) -> str:
    figure, (left, right) = new_figure(2, 5, 1.2 + 0.36 * len(results))
    margins, exploits = {}, {}
    for place, each in enumerate(results):
        result, name = each["packs"][pack], each["name"] + " (this run)" * (place == 0)
        margins[name] = Estimate(**result["versus"]["heuristic"])
        if "exact" in result:
            exploits[name + " (sampled)" * _is_sampled(result)] = Estimate(result["exact"]["exploitability"], None)
        elif "bound" in result and pack == "full":
            exploits[name] = Estimate(result["bound"]["lower_bound"], result["bound"]["ci95"])
    interval_bars(left, margins, "points a deal against heuristic")
    interval_bars(
        right, exploits, "lower bound on exploitability" if pack == "full" else "exploitability, exact unless marked"
    )
    return image(figure)


def html_report(result: dict[str, Any], baselines: list[dict[str, Any]]) -> str:
    parts = [
        f"<p>Points a deal over {PROTOCOL['deals']} duplicate deals, with 95% intervals. Exploitability is what a best "
        "response wins, averaged over the seats: exact, unless it is marked. “Sampled” is counted from an agent's "
        "choices, and leans high. “At least” is what a trained response won. "
        "The baselines' times are from another machine.",
    ]
    for pack in PACKS:
        if pack in result["packs"]:
            results = [each for each in (result, *baselines) if pack in each["packs"]]
            parts += [f"<h2>The {pack} pack</h2>", table(table_rows(results, pack), 1), _plot(results, pack)]
        elif pack in result["skipped"]:
            parts.append(f"<h2>The {pack} pack</h2><p>Skipped: {text(result['skipped'][pack])}")
    return page(result, parts)
