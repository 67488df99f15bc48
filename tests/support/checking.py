"""What must hold of anything that the product shows, whatever was stored."""

import csv
import io
import json
import re
from html import unescape

from click.testing import CliRunner

from tests.support.crawling import text_of
from workbench.cli.main import cli

_STEERING = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_UNSEEN = re.compile(r"<(script|style|textarea)\b.*?</\1>|<[^>]*>", re.DOTALL)
_NOT_A_FIGURE = re.compile(
    r"(?<![\w\"])[−$]?(nan|NaN|inf|Infinity|None)(%| ms| tokens| to )|\$(nan|NaN|inf)|(,\d{3}){8}"
)


def faults_in_text(text):
    return [
        f"{kind} in {text[max(0, found.start() - 60) : found.end() + 20]!a}"
        for kind, pattern in (("a steering character", _STEERING), ("no readable figure", _NOT_A_FIGURE))
        if (found := pattern.search(text))
    ]


def faults_in_html(html):
    if (at := html.find("<x-odd")) >= 0 or (at := html.find("\"'>")) >= 0:
        return [f"markup in {html[max(0, at - 80) : at + 20]!a}"]
    geometry = re.search(r'\b(x1|x2|cx|x|width|min|max|step)="-?(nan|inf)', html)
    return [f"no number in {geometry[0]}"] if geometry else faults_in_text(unescape(_UNSEEN.sub(" ", html)))


def faults_in_csv(text):
    """Only quoted cells are text."""
    rows = csv.reader(io.StringIO(text.removeprefix("\ufeff"), newline=""), quoting=csv.QUOTE_NONNUMERIC)
    cells = (cell for row in rows for cell in row if isinstance(cell, str))
    return [f"a formula in {cell[:40]!a}" for cell in cells if cell.lstrip().startswith(("=", "+", "-", "@"))][:1]


def strict_json(text):
    def refuse(constant):
        raise ValueError(f"{constant} is not JSON")

    return json.loads(text, parse_constant=refuse)


def faults_in(response):
    if response.status_code != 200:
        return [
            f"status {response.status_code}: {text_of(response.text) if '<main' in response.text else response.text!a}"
        ]
    if response.mimetype == "application/json":
        strict_json(response.text)
    check = {"text/html": faults_in_html, "text/csv": faults_in_csv}.get(response.mimetype)
    return check(response.text) if check else []


def invoke(*arguments):
    """A command in this process and folder, which is much quicker than a new one. A bug raises."""
    return CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)
