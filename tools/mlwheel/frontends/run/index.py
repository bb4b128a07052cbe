"""The pages of a PEP 503 index, for files that lie beside its `simple` folder."""

import hashlib
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from html import escape
from urllib.parse import quote

from packaging.utils import canonicalize_name

_PAGE = """\
<!DOCTYPE html>
<html>
<head>
<meta charset="utf-8"><meta name="pypi:repository-version" content="1.0"><title>{}</title>
</head>
<body>
{}</body>
</html>
"""
_FRONT_TITLE = "Simple index"
# The lines that `pages` writes, and no others.
_OWN_LINK = re.compile(
    r'<a href="(?:(?P<project>[^"/]+)/|\.\./\.\./[^"/]+\.(?:whl|tar\.gz|json)#sha256=[0-9a-f]{64})"'
    r'(?: data-(?:requires-python|core-metadata|dist-info-metadata)="[^"]*")*>[^<>]*</a><br>\n'
)


@dataclass(frozen=True)
class Entry:
    project: str
    file_name: str
    sha256: str
    metadata: bytes = b""
    """Empty for what is no wheel."""
    requires_python: str = ""


def pages(entries: Iterable[Entry]) -> dict[str, bytes]:
    """By path. The front page comes last, as it leads to the others."""
    projects: dict[str, list[str]] = {}
    for entry in entries:
        projects.setdefault(canonicalize_name(entry.project), []).append(_file_link(entry))
    found = {f"simple/{name}/index.html": _page(name, links) for name, links in projects.items()}
    links = [_link(name, {"href": f"{name}/"}) for name in sorted(projects)]
    return found | {"simple/index.html": _page(_FRONT_TITLE, links)}


def is_own_page(folder: str, content: bytes, is_own_project: Callable[[str], bool]) -> bool:
    """Whether `pages` could have written it. A link to another's page would be lost."""
    links = list(_OWN_LINK.finditer(content.decode(errors="replace")))
    forms = (_page(title, [link[0] for link in links]) for title in (folder, _FRONT_TITLE))
    projects = filter(None, (link["project"] for link in links))
    return content in forms and all(map(is_own_project, projects))


def _file_link(entry: Entry) -> str:
    metadata = f"sha256={hashlib.sha256(entry.metadata).hexdigest()}" if entry.metadata else ""
    attributes = {
        "href": f"../../{quote(entry.file_name)}#sha256={entry.sha256}",
        "data-requires-python": entry.requires_python,
        # PEP 714 renamed PEP 658's attribute, and older installers know only that one.
        "data-core-metadata": metadata,
        "data-dist-info-metadata": metadata,
    }
    return _link(entry.file_name, attributes)


def _link(text: str, attributes: dict[str, str]) -> str:
    written = "".join(f' {name}="{escape(value)}"' for name, value in attributes.items() if value)
    return f"<a{written}>{escape(text)}</a><br>\n"


def _page(title: str, links: list[str]) -> bytes:
    return _PAGE.format(escape(title), "".join(links)).encode(errors="xmlcharrefreplace")
