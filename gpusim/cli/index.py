"""`gpusim index build`, `add`, `remove` and `info`."""

import json
from argparse import Namespace
from pathlib import Path

from .. import Index
from ..errors import InputError
from .given import read_series


def run(options: Namespace) -> None:
    if options.action == "build":
        files = [read_series(path, options) for path in options.files]
        chosen = {name: getattr(options, name) for name in ("features", "feature_count", "any_length")}
        index = Index(files, options.normalize, options.index, names=_read_names(options.names), **chosen)
        index.explain()
        return

    index = Index.open(options.index)
    if options.action == "add":
        ids = index.add([read_series(path, options) for path in options.files], _read_names(options.names))
        given = f", with ids {ids[0]} to {ids[-1]}" if len(ids) else ""
        print(f"Added {len(ids):,} series{given}; the index holds {len(index):,}")
    elif options.action == "remove":
        index.remove(options.ids)
        print(f"Removed {len(set(options.ids)):,} series; the index holds {len(index):,}")
    else:
        _info(index, options)


def _info(index: Index, options: Namespace) -> None:
    if options.verify:
        index.verify()
    if options.json:
        count, *shape = index.shape
        print(json.dumps({"series": count, "shape": shape, "normalize": index.normalize, "gaps": index.gaps}))
        return
    index.explain()
    if options.verify:
        print("\nEvery file and series passes its checksum")


def _read_names(path: Path | None) -> list[str] | None:
    if path is None:
        return None
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8, with one name on each line") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from None
    return [line.strip() for line in text.rstrip().split("\n")] if text.strip() else []
