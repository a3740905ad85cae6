"""Check a built site: every link inside it leads somewhere, and no page loads anything from outside it."""

import html
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

_ADDRESS = re.compile(r'<(a|img|iframe|script|link)\b[^<>]*?\s(?:href|src)="([^"]*)"')


def broken_links(site: Path) -> Iterator[str]:
    pages = {page.resolve(): page.read_text("utf-8") for page in site.rglob("*.html")}
    for page, text in pages.items():
        for tag, address in _ADDRESS.findall(text):
            scheme, host, path, _, anchor = urlsplit(html.unescape(address))
            target = (page.parent / unquote(path)).resolve() if path else page
            if scheme or host:
                if tag != "a" and scheme != "data":
                    yield f"{page} loads {address} from the network"
            elif not target.is_file() or (anchor and f'id="{unquote(anchor)}"' not in pages.get(target, "")):
                yield f"{page} links to {address}, which does not exist"
