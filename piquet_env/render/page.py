"""One self-contained web page: the table's markup, style, script and cards, and no outside asset."""

import base64
import io
import json
from functools import cache
from pathlib import Path
from typing import Any

from piquet_env.config import Config
from piquet_env.render.faces import sheet
from piquet_env.text.primer import how_to_play, terms

_FILES = Path(__file__).with_name("web")


@cache
def _cards() -> str:
    image = io.BytesIO()
    sheet(154).quantize(128, method=2).save(image, "PNG")
    return base64.b64encode(image.getvalue()).decode()


def worker_script() -> str:
    return (_FILES / "worker.js").read_text("utf-8")


def page(script: str, config: Config, data: dict[str, Any]) -> str:
    """`script` is "play" or "replay", and reads `data`."""
    data = data | {"how": how_to_play(config), "terms": terms(config)}
    parts = {
        "/*style*/": (_FILES / "table.css").read_text("utf-8").replace("CARDS", _cards()),
        "/*script*/": (_FILES / "table.js").read_text("utf-8") + (_FILES / f"{script}.js").read_text("utf-8"),
        # Last, and with no "<", so that users' text can neither close the element nor be taken for a marker.
        "/*data*/": json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
    }
    html = (_FILES / "table.html").read_text("utf-8")
    for marker, text in parts.items():
        html = html.replace(marker, text, 1)
    return html
