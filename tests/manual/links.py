#!/usr/bin/env python3
"""Follows each link from the manual into the tree, to a file and perhaps a heading. Prints TAP."""
import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    if not anchor or not target.is_file():
        return target.exists()
    headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
    return anchor in (re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings)


pages = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
print(f"1..{len(pages)}")
for number, page in enumerate(pages, 1):
    broken = [link for link in re.findall(r"\]\(([^):]+)\)", page.read_text()) if not leads_somewhere(page, link)]
    print("not ok" if broken else "ok", number, page.name, *broken)
