"""Imports point one way, as docs/architecture.md says."""

import ast
from importlib.util import resolve_name
from pathlib import Path

import gpusim

LAYERS = [
    "__main__",
    "cli",
    "__init__",
    "output benchmark",
    "plot",
    "annotate bounds estimators forecast measures representations stumpy",
    "analysis",
    "profile index",
    "io metrics",
    "features",
    "runtime",
    "series",
    "inputs",
    "kernels errors frames",
]
DEPTHS = {name: depth for depth, names in enumerate(LAYERS) for name in names.split()}
ROOT = Path(gpusim.__file__).parent


def imports_of(path):
    """The parts of gpusim, also those that a function imports."""
    package = ".".join(path.relative_to(ROOT.parent).parent.parts)
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), package) + "." if hasattr(node, "level") else ""
            for top, *rest in ((base + alias.name).split(".") for alias in node.names):
                if top == "gpusim" and rest != ["__version__"]:
                    yield rest[0] if rest and rest[0] in DEPTHS else "__init__"


def test_every_import_is_from_a_lower_layer():
    parts = [path for path in ROOT.iterdir() if path.name not in ("__pycache__", "py.typed")]
    assert {part.stem for part in parts} == DEPTHS.keys()
    upward = [
        (str(path.relative_to(ROOT)), imported)
        for part in parts
        for path in (part.rglob("*.py") if part.is_dir() else [part])
        for imported in imports_of(path)
        if imported != part.stem and DEPTHS[imported] <= DEPTHS[part.stem]
    ]
    assert upward == []
