"""The manual's links, its generated pages, and the settings and commands that it names."""

import re
import shlex
from itertools import pairwise
from pathlib import Path

import pytest
import typer
from markdown_it import MarkdownIt

from docs import generate
from mosscap_assets.cli.main import app
from mosscap_assets.settings import settings_file

ROOT = Path(__file__).resolve().parents[1]
USER_PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PAGES = sorted(
    {*ROOT.glob("*.md"), *(p for n in ("docs", "benchmarks", "samples") for p in (ROOT / n).rglob("*.md"))}
)
MARKDOWN = MarkdownIt("commonmark").enable("table")


def named(page):
    return str(page.relative_to(ROOT))


def anchors(page):
    """As GitHub makes them."""
    tokens = MARKDOWN.parse(page.read_text("utf-8"))
    titles = (tokens[at + 1].content for at, token in enumerate(tokens) if token.type == "heading_open")
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def links(page):
    """Each local link's file and anchor."""
    for target in re.findall(r'(?:href|src)="([^":]+)"', MARKDOWN.render(page.read_text("utf-8"))):
        path, _, anchor = target.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


@pytest.mark.parametrize("page", PAGES, ids=named)
def test_every_link_and_anchor_leads_somewhere(page):
    broken = [(path, at) for path, at in links(page) if not path.exists() or (at and at not in anchors(path))]
    assert broken == []


def test_every_page_is_linked_from_another():
    linked = {path for page in PAGES for path, _ in links(page) if path != page}
    assert set((ROOT / "docs").rglob("*.md")) - linked == set()


def test_the_reference_is_what_make_docs_writes():
    assert {path: path.read_text("utf-8") for path in generate.FOLDER.iterdir()} == generate.pages()


@pytest.mark.parametrize("page", USER_PAGES, ids=named)
def test_the_settings_and_options_that_a_page_names_exist(page):
    text, tables = page.read_text("utf-8"), settings_file().model().model_dump()
    for table, key in re.findall(r"(?:`|--set ['\"]?)([a-z]+)\.([a-z_]+)(?=[` =])", text):
        assert table not in tables or key in tables[table], f"{table}.{key}"
    for line in re.findall(r"(?m)^mosscap (.+)", "\n".join(re.findall(r"(?s)```sh(.*?)```", text))):
        command, words = typer.main.get_command(app), shlex.split(line, comments=True)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        assert {word for word in words if word[0] == "-"} <= {n for each in command.params for n in each.opts}
        settings_file().read(None, settings_file().parse([b for a, b in pairwise(words) if a == "--set"]))


def test_the_manual_stays_short():
    assert sum(len(page.read_text("utf-8").split()) for page in USER_PAGES) < 12_000
