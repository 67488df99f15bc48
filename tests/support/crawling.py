"""Following a project's links as a reader would."""

import re
from html import unescape
from urllib.parse import parse_qsl, urlsplit

_LINK = re.compile(r'(?:href|hx-get)="(/(?!static/)[^"]*)')
# These choose what kind of thing a page shows. Other arguments only choose which one, or its order.
_SHAPING = {"case", "view", "slice", "field", "count", "intervention", "criterion", "id", "baseline", "part", "cases"}


def crawl(client, *starts, each_kind=1):
    """Return each response by its address. Links of one kind are sampled, but every run's own pages are opened."""
    found, waiting, kinds = {}, list(starts or ["/runs"]), {}
    met = set(waiting)
    while waiting:
        address = waiting.pop(0)
        response = found[address] = client.get(address, follow_redirects=True)
        links = dict.fromkeys(_LINK.findall(response.text)) if response.mimetype == "text/html" else ()
        for link in (unescape(each).partition("#")[0] for each in links if each not in met):
            seen = kinds.setdefault(_kind(link), set())
            if link not in seen and link not in found and len(seen) < each_kind:
                seen.add(link)
                waiting.append(link)
        met.update(links)
    return found


def _kind(link):
    """A page with one kind of filter or another, and each further argument once."""
    address = urlsplit(link)
    names = {name for name, _ in parse_qsl(address.query)}
    if not names:
        return address.path
    shaping = sorted(names & _SHAPING)
    return re.sub(r"run_\w+", "", address.path), *(shaping[:2] or sorted(names)[-1:])


def text_of(html):
    """What a reader sees in the main part of a page, roughly."""
    main = html[html.index("<main") : html.index("</main>")]
    return " ".join(unescape(re.sub(r"<[^>]*>", "", re.sub(r'="[^"]*"', "", main))).split())
