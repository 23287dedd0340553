import re
from pathlib import Path

from scripts import command_docs

ROOT = Path(__file__).parent.parent


def test_the_command_reference_is_up_to_date():
    assert command_docs.PAGE.read_text("utf-8") == command_docs.page(), "run `make docs`"


def test_every_link_in_the_manual_leads_to_a_file():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!https?:)([\w./-]+\.\w+)[^)]*\)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
