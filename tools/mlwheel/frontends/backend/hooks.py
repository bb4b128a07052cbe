"""The hooks of PEP 517 and PEP 660."""

import json
import runpy
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

from mlwheel.base.errors import InputError, exit_on_fault
from mlwheel.base.text import show
from mlwheel.frontends.backend import frontend
from mlwheel.frontends.backend.bazel import Bazel, started
from mlwheel.frontends.backend.settings import Given, Settings
from mlwheel.systems import LINUX
from mlwheel.wheel import Headers, open_wheel
from mlwheel.wheel.identity import escaped_name, parse_version
from mlwheel.wheel.requirements import installable, required_names

_FOR_INSTALLERS = ("dependencies", "entry-points", "optional-dependencies", "scripts")
_TREES = Path(".mlwheel")
# With these, a tree is in no commit, no glob and no `//...`.
_MARKERS = {
    ".gitignore": "*\n",
    "BUILD.bazel": "",
    f"{frontend.PYTHON_ABI}/DONT_FOLLOW_SYMLINKS_WHEN_TRAVERSING_THIS_DIRECTORY_VIA_A_RECURSIVE_TARGET_PATTERN": "",  # noqa: E501
}


@dataclass(frozen=True)
class _Target:
    bazel: Bazel
    label: str
    stem: str
    """NAME-VERSION, as in file names."""
    helpers: Mapping[str, str]
    has_early_metadata: bool
    project: Mapping[str, Any]

    def wheel(self) -> Path:
        files = self.bazel.build(self.label, "audited", validates=True)
        path = next(file for file in files if file.suffix == ".whl")
        _check_unlisted_requirements(path, self.project)
        return path

    def helper(self, role: str) -> str:
        if role not in self.helpers:
            raise InputError(f"{self.label} gives no {role}. Set `target` to an `ml_wheel`")
        return self.helpers[role]


def get_requires_for_build_wheel(config_settings: Given = None) -> list[str]:
    with exit_on_fault():
        _settings(config_settings)
    return ["pip"] if frontend.lacks_pip() else []


def prepare_metadata_for_build_wheel(metadata_directory: str, config_settings: Given = None) -> str:
    with _target(config_settings) as target:
        folder = Path(metadata_directory, f"{target.stem}.dist-info")
        for name, content in _dist_info(target).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        return folder.name


def build_wheel(
    wheel_directory: str, config_settings: Given = None, metadata_directory: str | None = None
) -> str:
    with _target(config_settings) as target:
        return _copied(target.wheel(), wheel_directory)


def build_sdist(sdist_directory: str, config_settings: Given = None) -> str:
    with _target(config_settings) as target:
        if not any(map(Path.is_file, map(Path, ("MODULE.bazel", "WORKSPACE", "WORKSPACE.bazel")))):
            raise InputError("an sdist needs pyproject.toml in the workspace's top folder")
        files = target.bazel.build(target.helper("sdist"), "default")
        return _copied(next(file for file in files if file.suffix == ".gz"), sdist_directory)


def build_editable(
    wheel_directory: str, config_settings: Given = None, metadata_directory: str | None = None
) -> str:
    """The tree is that of `bazel run TARGET.editable`, and its own backend makes the wheel."""
    with _target(config_settings, stays=True) as target:
        program, tree = target.helper("editable"), (_TREES / frontend.PYTHON_ABI).absolute()
        target.wheel()
        tree.mkdir(parents=True, exist_ok=True)
        for name, text in _MARKERS.items():
            (_TREES / name).write_text(text)
        target.bazel.run("run", program, arguments=["--link", str(tree)])
        backend = runpy.run_path(str(tree / ".ml_wheel/editable_backend.py"))
        return str(backend["build_editable"](wheel_directory))


get_requires_for_build_editable = get_requires_for_build_sdist = get_requires_for_build_wheel
prepare_metadata_for_build_editable = prepare_metadata_for_build_wheel


@contextmanager
def _target(given: Given, stays: bool = False) -> Iterator[_Target]:
    with exit_on_fault():
        settings = _settings(given)
        with started(settings, is_temporary=not stays and frontend.is_temporary_copy()) as bazel:
            yield _checked(bazel, settings)


def _settings(given: Given) -> Settings:
    if sys.platform != "linux":
        raise InputError("this project builds only on Linux. Install its wheel, or build one there")
    return Settings.read(given)


def _checked(bazel: Bazel, settings: Settings) -> _Target:
    """Needs only analysis, so a mistake shows before anything compiles."""
    label = settings.target
    files = [f for f in bazel.build(label, "description") if f.name.endswith("_description.json")]
    targets = [json.loads(file.read_bytes()) for file in files]
    wheels = [wheel for target in targets for wheel in target["wheels"]]
    if len(wheels) != 1:
        found = f"{len(wheels)} wheels" if wheels else "no wheel"
        raise InputError(f"{label} gives {found}. Set `target` to one `ml_wheel`")
    name, version = wheels[0]["name"], wheels[0]["version"]
    stated = str(settings.project.get("name", name))
    if canonicalize_name(stated) != canonicalize_name(name):
        raise InputError(f"{label} is the wheel of {name}, and [project] names {stated}")
    for key in targets[0]["ignored_keys"]:
        if key in _FOR_INSTALLERS and settings.project.get(key):
            fix = 'Give it pyproject = "pyproject.toml"'
            raise InputError(f"[project] has `{key}`, and {label} would lose that. {fix}")
    if frontend.is_unpacked_sdist():
        fixed = Headers.parse(Path("PKG-INFO").read_bytes()).required("Version")
        if fixed != version:
            raise InputError(f"{label} has the version {version}, and PKG-INFO states {fixed}")
    stated = str(settings.project.get("version", version))
    if parse_version(stated) != parse_version(version):
        raise InputError(
            f"{label} has the version {version}, and [project] states {stated}, which installers "
            'trust. Make them agree, or list "version" in `dynamic` there'
        )
    stem, target = f"{escaped_name(name)}-{version}", targets[0]
    return _Target(
        bazel, label, stem, target["helpers"], target["has_early_metadata"], settings.project
    )


def _check_unlisted_requirements(path: Path, project: Mapping[str, Any]) -> None:
    if not project or "dependencies" in project.get("dynamic", []):
        return
    listed = Headers().with_values("Requires-Dist", map(str, project.get("dependencies", [])))
    with open_wheel(path) as wheel:
        always = installable(wheel.metadata, LINUX.environments())
    if names := sorted({canonicalize_name(r.name) for r in always} - required_names(listed)):
        cause = (
            f"the wheel requires {', '.join(names)}, which uv will not install from source, since "
            'it trusts [project]. Add "dependencies" to `dynamic` there'
        )
        if frontend.is_uv():
            raise InputError(cause)
        show(f"warning: {cause}")


def _dist_info(target: _Target) -> dict[str, bytes]:
    if target.has_early_metadata:
        files = [
            f for f in target.bazel.build(target.label, "dist_info") if "_dist-info/" in str(f)
        ]
        return {str(file).rpartition("_dist-info/")[2]: file.read_bytes() for file in files}
    # A repair's is in the wheel that it starts from, and CUDA's requirements follow from the link.
    with open_wheel(target.wheel()) as wheel:
        start = f"{wheel.dist_info}/"
        return {n[len(start) :]: f.read() for n, f in wheel.files.items() if n.startswith(start)}


def _copied(file: Path, folder: str) -> str:
    """Without Bazel's read-only mode."""
    shutil.copyfile(file, Path(folder, file.name))
    return file.name
