"""What MkDocs needs to make a site of pages that are written to be read in the repository."""

import os
import re
from pathlib import Path

from mkdocs.structure.files import File

import nearkin

DOCS = Path(__file__).resolve().parent
ROOT = DOCS.parent
FROM_ROOT = {"index.md": ROOT / "README.md", "contributing.md": ROOT / "CONTRIBUTING.md"}
RELATIVE_LINK = re.compile(r"\[([^\[\]]*)]\((?!\w+:)([^)#]+)(#[^)]*)?\)")


def on_files(files, config):
    for page, source in FROM_ROOT.items():
        files.append(File.generated(config, page, abs_src_path=str(source)))


def on_page_markdown(markdown, page, **_):
    if page.file.src_uri == "api.md":
        functions_first = sorted(nearkin.__all__, key=lambda name: not name.islower())
        names = [*functions_first, "cluster.ShardedIndex"]
        markdown += "".join(f"\n::: nearkin.{name}\n" for name in names)
    folder = Path(page.file.abs_src_path).resolve().parent
    return RELATIVE_LINK.sub(lambda link: _on_site(link, folder), markdown)


def _on_site(link, folder):
    """Source files are not on the site, so a link to one becomes its text."""
    text, path, anchor = link.groups("")
    target = (folder / path).resolve()
    pages = {source: page for page, source in FROM_ROOT.items()}
    if target.exists() and not (target in pages or target.is_relative_to(DOCS)):
        return text
    # MkDocs reports a target that does not exist.
    path = pages.get(target) or Path(os.path.relpath(target, DOCS)).as_posix()
    return f"[{text}]({path}{anchor})"
