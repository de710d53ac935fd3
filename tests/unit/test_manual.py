"""The manual's links lead somewhere, and ansible-doc has something to say about everything."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.integration.examples import PAGES, PLUGINS, ROOT


def prose(page):
    return re.sub(r"^ *```.*?^ *```$", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_relative_links_resolve(page):
    links = re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page))
    assert [link for link in links if not leads_somewhere(page, link)] == []


def test_the_readme_leads_to_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme] == []


def test_the_architecture_page_names_real_paths():
    paths = re.findall(r"`((?:_\w+|plugins|tests)/[\w/.]*)`", prose(ROOT / "docs/architecture.md"))
    bases = (ROOT, ROOT / "plugins/module_utils")
    assert paths
    assert [path for path in paths if not any((base / path).exists() for base in bases)] == []


def ansible_doc(*arguments):
    command = [Path(sys.executable).with_name("ansible-doc"), *arguments]
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=True).stdout


def undescribed(options):
    for name, option in options.items():
        if not option.get("description"):
            yield name
        for inner in ("options", "suboptions", "contains"):
            yield from undescribed(option.get(inner, {}))


@pytest.mark.parametrize(
    ("kind", "paths"),
    [
        ("module", [path for path in PLUGINS if path.parent.name == "modules"]),
        ("lookup", [path for path in PLUGINS if path.parent.name == "lookup"]),
        ("filter", sorted(ROOT.glob("plugins/filter/[a-z]*.py"))),
        ("role", sorted(ROOT.glob("roles/*"))),
    ],
)
def test_ansible_doc_describes_every_option_and_result(kind, paths):
    names = [f"nodefit.autoscaler.{path.stem}" for path in paths]
    text = ansible_doc("-t", kind, *names)
    docs = json.loads(ansible_doc("-t", kind, "--json", *names))
    assert sorted(docs) == names
    for name, entry in docs.items():
        doc = entry["entry_points"]["main"] if kind == "role" else entry["doc"]
        assert name in text
        assert doc["short_description"]
        assert doc["options"]
        assert kind == "role" or (entry["examples"].strip() and entry["return"]), name
        assert list(undescribed(doc["options"] | entry.get("return", {}))) == [], name
