"""Rerun every comparison with peers, and regenerate docs/performance.md from the results. It takes an hour or two."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from . import page


def rerun(script, section):
    """In a process of its own, so that no peer's threads outlive it. A run that fails leaves the earlier results."""
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "results.json")
        done = subprocess.run([sys.executable, "-m", f"bench.{script}", "--only", section, "--output", output])
        if succeeded := done.returncode == 0 and output.exists():
            page.path_of(script, section).write_bytes(output.read_bytes())
    return succeeded


def main():
    names = {f"{script}/{section}": (script, section) for script, section in page.sections()}
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    summary = f"some of {', '.join(names)}; or none, to write only the page"
    parser.add_argument("--only", nargs="*", choices=names, default=list(names), metavar="NAME", help=summary)
    failed = [name for name in parser.parse_args().only if not rerun(*names[name])]
    page.PAGE.write_text(page.text(), encoding="utf-8")
    sys.exit(f"These failed, and keep their earlier figures: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
