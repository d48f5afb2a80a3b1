"""The reference is current, and links lead somewhere."""

import re
import runpy
from pathlib import Path

from bench import page

ROOT = Path(__file__).parents[1]


def test_the_api_reference_is_current():
    maker = runpy.run_path(ROOT / "docs" / "make_api.py")
    assert maker["PAGE"].read_text(encoding="utf-8") == maker["page"](), "run: python docs/make_api.py"


def _anchors(document):
    titles = re.findall(r"^#+ (.*)", document.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def test_links_lead_somewhere():
    for document in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]:
        for name, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", document.read_text(encoding="utf-8")):
            target = document.parent / name if name else document
            assert target.exists() and (not anchor or anchor in _anchors(target)), (document.name, name, anchor)


def test_the_performance_page_is_that_of_the_saved_results():
    assert page.PAGE.read_text(encoding="utf-8") == page.text(), "run: python -m bench --only"
