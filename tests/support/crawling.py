"""Following a project's links as a reader would."""

import re
from html import unescape
from urllib.parse import parse_qsl, urlsplit

_LINK = re.compile(r'(?:href|hx-get)="(/[^"]*)"')


def crawl(client, start="/runs", *, each_kind=2):
    """Return each response by its address. Addresses that differ only in a count, case or id are sampled."""
    found, waiting, kinds = {}, [start], {}
    while waiting:
        address = waiting.pop(0)
        response = found[address] = client.get(address, follow_redirects=True)
        if response.mimetype != "text/html":
            continue
        for link in (unescape(each).partition("#")[0] for each in _LINK.findall(response.text)):
            seen = kinds.setdefault(_kind(link), set())
            if link not in seen and link != start and len(seen) < each_kind and not link.startswith("/static"):
                seen.add(link)
                waiting.append(link)
    return found


def _kind(link):
    address = urlsplit(link)
    arguments = dict(parse_qsl(address.query))
    if len(arguments) > 2:
        return re.sub(r"run_\w+", "", address.path), tuple(sorted(arguments))[:2]
    return address.path if not arguments else re.sub(r"run_\w+", "", address.path), tuple(sorted(arguments))


def text_of(html):
    """What a reader sees in the main part of a page, roughly."""
    main = html[html.index("<main") : html.index("</main>")]
    return " ".join(unescape(re.sub(r"<[^>]*>", "", re.sub(r'="[^"]*"', "", main))).split())
