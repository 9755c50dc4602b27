"""The links between the manual's pages."""

import re
from pathlib import Path

from support import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def prose(page: Path) -> str:
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def links(page: Path) -> list[tuple[Path, str]]:
    """The file and the anchor of each link or picture that stays in the checkout."""
    targets = re.findall(r'(?:\]\(|src=")([^)"]*)', re.sub(r"`[^`\n]*`", "", prose(page)))
    parts = [target.partition("#") for target in targets if "://" not in target]
    return [((page.parent / name).resolve() if name else page, anchor) for name, _, anchor in parts]


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere() -> None:
    broken = [
        f"{page.name}: {file.name}#{anchor}"
        for page in PAGES
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert not broken


def test_the_readme_leads_to_every_page() -> None:
    assert set(PAGES[1:]) <= {file for file, _ in links(PAGES[0])}


def test_every_picture_is_shown() -> None:
    pictures = {file for kind in ("png", "svg") for file in ROOT.glob(f"docs/**/*.{kind}")}
    assert pictures <= {file for page in PAGES for file, _ in links(page)}
