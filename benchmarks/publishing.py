"""Putting measured tables and figures into docs/."""

import platform
import re
from collections.abc import Iterable, Sequence
from importlib import import_module
from pathlib import Path

import joblib

DOCS = Path(__file__).parents[1] / "docs"


def markdown(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def publish(name: str, text: str) -> None:
    """Print `text`, and put it between the markers of that name on the page that has them."""
    print(f"\n{name}\n{text}", flush=True)
    markers = re.compile(rf"(<!-- {name} -->\n).*?(<!-- end -->)", re.DOTALL)
    pages = [DOCS.parent / "README.md", *DOCS.glob("*.md")]
    pages = [page for page in pages if markers.search(page.read_text("utf-8"))]
    if not pages:
        raise LookupError(f"no page in {DOCS} has the marker <!-- {name} -->")
    for page in pages:
        filled = markers.sub(lambda found: f"{found[1]}{text}\n{found[2]}", page.read_text("utf-8"))
        page.write_text(filled, "utf-8")


def machine() -> str:
    libraries = {"NumPy": "numpy", "LightGBM": "lightgbm", "XGBoost": "xgboost"}
    versions = (f"{name} {import_module(module).__version__}" for name, module in libraries.items())
    cpu = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpu.read_text()) if cpu.exists() else None
    return (
        f"Measured on {joblib.cpu_count()} cores ({model[1] if model else platform.machine()}), "
        f"with Python {platform.python_version()}, {', '.join(versions)}."
    )
