"""The parts of a report that is one self-contained web page."""

import base64
import io
import json
from collections.abc import Iterable
from html import escape
from typing import Any

from piquet_agents.evaluation.reports.tables import Rows
from piquet_env._support.checks import printable

_STYLE = """
body { max-width: 76em; margin: 2em auto; padding: 0 1em; font: 16px/1.5 system-ui, sans-serif; color: #1d2028; }
h1 { overflow-wrap: anywhere; } div { overflow-x: auto; } img { max-width: 100%; }
table { border-collapse: collapse; } th, td { padding: .3em .6em; text-align: right; } td { white-space: nowrap; }
th { border-bottom: 1px solid; } th:first-child, td:first-child { text-align: left; }
td:first-child { min-width: 10em; white-space: normal; overflow-wrap: anywhere; }
tr.own { background: #e3f1e9; font-weight: 600; } pre { white-space: pre-wrap; font-size: 13px; }
"""


def text(given: object) -> str:
    return escape(printable(given))


def image(figure: Any) -> str:
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=110)
    return (
        f'<img alt="The table above, as bars" src="data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}">'
    )


def table(rows: Rows, own: int) -> str:
    """Row `own` stands out."""
    lines = [
        ('<tr class="own">' if at == own else "<tr>") + "".join(f"<t{'d' if at else 'h'}>{text(cell)}" for cell in row)
        for at, row in enumerate(rows)
    ]
    return "<div><table>\n" + "\n".join(lines) + "\n</table></div>"


def page(result: dict[str, Any], parts: Iterable[str]) -> str:
    title = f"Piquet benchmark {result['piquet_benchmark']}: {text(result['name'])}"
    head = '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
    protocol = f"<h2>Protocol</h2><pre>{escape(json.dumps(result['protocol']))}</pre></html>"
    return "\n".join([head, f"<title>{title}</title><style>{_STYLE}</style><h1>{title}</h1>", *parts, protocol])
