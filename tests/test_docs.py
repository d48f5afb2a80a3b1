"""The reference is current, and links lead somewhere."""

import re
import runpy
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_api_reference_is_current():
    maker = runpy.run_path(ROOT / "docs" / "make_api.py")
    assert maker["PAGE"].read_text(encoding="utf-8") == maker["page"](), "run: python docs/make_api.py"


def _anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def test_links_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]:
        for name, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text(encoding="utf-8")):
            target = page.parent / name if name else page
            assert target.exists() and (not anchor or anchor in _anchors(target)), (page.name, name, anchor)
