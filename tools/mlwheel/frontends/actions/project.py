"""Metadata that a project has already written down, in pyproject.toml or in PKG-INFO."""

import shutil
import tempfile
import tomllib
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mlwheel.base.errors import InputError, blame, refusing
from mlwheel.frontends.actions.request import MetadataRequest, read_text
from mlwheel.wheel import Headers

EntryPoints = dict[str, dict[str, str]]


@dataclass(frozen=True)
class Project:
    metadata: Headers = field(default_factory=Headers)
    entry_points: EntryPoints = field(default_factory=dict)


def read_project(fields: MetadataRequest) -> Project:
    path = fields.pyproject or fields.pkg_info
    if not path:
        return Project()
    text = read_text(path)
    with blame(path):
        if fields.pyproject:
            return _from_table(_table(text), fields)
        metadata = Headers.parse(text.encode())
        metadata.required("Metadata-Version")
        for name in metadata.values("License-File"):
            if name not in fields.license_files:
                raise InputError(f"it names the licence file {name}. Add that to `license_files`")
        return Project(metadata)


def _table(text: str) -> dict[str, Any]:
    with refusing("it is not valid TOML: {error}", tomllib.TOMLDecodeError):
        table = tomllib.loads(text).get("project")
    if not isinstance(table, dict):
        raise InputError("it has no [project] table")
    return table


def _from_table(table: dict[str, Any], fields: MetadataRequest) -> Project:
    # Imported here because few wheels need it, and every worker would pay for it.
    from pyproject_metadata import ConfigurationError, StandardMetadata

    _check_dynamic(table, fields)
    readme = table.get("readme")
    source = readme.get("file") if isinstance(readme, dict) else readme
    if source and not fields.description_file:
        raise InputError(f"its readme is {source}. Set `description_file` to that file")

    # A worker can see files that were never declared, so the library gets a folder of its own.
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        for name, path in fields.license_files.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, Path(folder, name))
        if isinstance(readme, dict) and source:
            table["readme"] = {key: readme[key] for key in readme.keys() - {"file"}} | {"text": "-"}
        elif source:
            del table["readme"]
        try:
            parsed = StandardMetadata.from_pyproject(
                {"project": table}, folder, allow_extra_keys=False
            )
            metadata = Headers.parse(bytes(parsed.as_rfc822()))
        except ConfigurationError as error:
            cause = " ".join(str(error).split())
            if error.key in ("project.license-files", "project.license.file"):
                cause += ". List its licence files in `license_files`"
            raise InputError(cause) from None
    scripts = {"console_scripts": parsed.scripts, "gui_scripts": parsed.gui_scripts}
    groups = parsed.entrypoints | scripts
    for text in (f"{k} = {v}" for entries in groups.values() for k, v in entries.items()):
        if not text.isprintable():
            raise InputError(f"the entry point {text!r} must be one line of text")
    return Project(metadata, groups)


def _check_dynamic(table: dict[str, Any], fields: MetadataRequest) -> None:
    """What the table leaves to the build must come from an attribute."""
    dynamic = table.pop("dynamic", [])
    table["version"] = "0"
    for key, attribute in fields.unset.items():
        if isinstance(dynamic, list) and key in dynamic:
            raise InputError(f"`dynamic` has {key}, and nothing gives it. Set `{attribute}`")
