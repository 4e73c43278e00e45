"""For MkDocs: the README is the site's first page, and the other top-level pages and each example are pages too."""

import re
from pathlib import Path
from typing import Any

from mkdocs.structure.files import File, InclusionLevel

ROOT = Path(__file__).parents[1]
TOP_PAGES = ("CHANGELOG.md", "CONTRIBUTING.md")


def on_files(files: Any, config: Any) -> Any:
    for name in ("README.md", *TOP_PAGES):
        page = (ROOT / name).read_text("utf-8").replace("](docs/", "](")
        files.append(File.generated(config, "index.md" if name == "README.md" else name, content=page))
    for path in (ROOT / "examples").glob("*.py"):
        page = f"# {path.name}\n\n```python\n{path.read_text('utf-8')}```\n"
        files.append(
            File.generated(config, f"examples/{path.name}.md", content=page, inclusion=InclusionLevel.NOT_IN_NAV)
        )
    return files


def on_page_markdown(markdown: str, **ignored: Any) -> str:
    return re.sub(rf"\]\(\.\./(?=examples/|{'|'.join(TOP_PAGES)})", "](", markdown).replace(".py)", ".py.md)")
