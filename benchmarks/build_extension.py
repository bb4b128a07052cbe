"""The peer for kernels: setup.py with ninja, on the compilers and wheels that Bazel fetched."""

import os
import shutil
import subprocess
import zipfile
from collections.abc import Iterable, Sequence
from dataclasses import astuple
from pathlib import Path

from benchmarks import machine
from benchmarks.cost import Cost, measure

_ARCHITECTURES = "8.0 9.0 10.0 12.0"
_FROM_OTHER_PACKAGES = [f"--exclude=lib{name}*" for name in ("c10", "torch", "cudart")]

Combination = tuple[str, str]


class BuildExtension:
    def __init__(
        self,
        folder: Path,
        project: Path,
        fetched: Path,
        pythons: Sequence[str],
        releases: Sequence[str],
    ) -> None:
        self._folder, self._project = folder, project
        for python in pythons:
            create = [
                "micromamba",
                "create",
                "-qy",
                "-c",
                "conda-forge",
                "-p",
                str(folder / python),
            ]
            subprocess.run(
                [*create, f"python={python}", "pip"], check=True, stdout=subprocess.DEVNULL
            )
            for release in releases:
                repository = (
                    f"*torch_{release.replace('.', '_')}_cp{python.replace('.', '')}_x86_64"
                )
                (wheel,) = fetched.glob(f"{repository}/wheels/*.whl")
                self._install(wheel, self._site((python, release)))

        # What `import torch` needs serves every combination.
        shared = folder / "shared"
        pip: list[str | Path] = [
            folder / pythons[0] / "bin/python",
            "-m",
            "pip",
            "install",
            "-q",
            "--no-compile",
            f"--target={shared}",
        ]
        subprocess.run([*pip, f"torch=={releases[-1]}", "setuptools", "ninja"], check=True)
        for unused in ("torch", "triton"):
            shutil.rmtree(shared / unused)
        for site in folder.glob("site_*"):
            (site / "nvidia").symlink_to(shared / "nvidia")
        toolkit = folder / "toolkit"
        for part in fetched.glob("*cuda_13_0_*/site-packages/nvidia/cu13"):
            shutil.copytree(part, toolkit, copy_function=_linked, dirs_exist_ok=True)
        (toolkit / "lib/libcudart.so").symlink_to("libcudart.so.13")
        (compiler,) = fetched.glob("*manylinux_gcc_x86_64/env/bin/*-gnu-g++")
        self._variables = [f"CUDA_HOME={toolkit}", f"CC={compiler}", f"CXX={compiler}"]
        self._variables += [f"PATH={shared}/bin:{os.environ['PATH']}", f"MAX_JOBS={machine.CORES}"]
        self._variables += [f"TORCH_CUDA_ARCH_LIST={_ARCHITECTURES}"]
        for python in pythons:
            for release in releases:
                # For the bytecode that pip would have written.
                warm = [*self._python((python, release)), "-c", "import torch.utils.cpp_extension"]
                measure(warm, folder)

    def build_cold(self, combinations: Sequence[Combination]) -> Cost:
        for combination in combinations:
            shutil.rmtree(self._work(combination), ignore_errors=True)
        return self.build(combinations)

    def build(self, combinations: Iterable[Combination]) -> Cost:
        """One after another, each in a build folder of its own, and with every core."""
        costs = [astuple(cost) for one in combinations for cost in self._build(one)]
        walls, cpus, peaks, sizes = zip(*costs, strict=True)
        return Cost(sum(walls), sum(cpus), max(peaks), sum(sizes))

    def _build(self, combination: Combination) -> Iterable[Cost]:
        work = self._work(combination)
        # On the command line, `build` would run twice with other options, and compile twice.
        work.mkdir(exist_ok=True)
        (self._project / "setup.cfg").write_text(f"[build]\nbuild_base = {work}\n")
        command = ["setup.py", "bdist_wheel", f"--dist-dir={work}/dist"]
        yield measure([*self._python(combination), *command], self._project)
        (wheel,) = work.glob("dist/*.whl")
        yield measure(["auditwheel", "repair", *_FROM_OTHER_PACKAGES, "-w", ".", wheel], work)

    def _python(self, combination: Combination) -> list[str | Path]:
        path = f"PYTHONPATH={self._site(combination)}:{self._folder / 'shared'}"
        return ["env", *self._variables, path, self._folder / combination[0] / "bin/python"]

    def _install(self, wheel: Path, site: Path) -> None:
        with zipfile.ZipFile(wheel) as archive:
            for name in archive.namelist():
                # Bazel has unpacked the largest files already.
                unpacked = wheel.parent.with_name("site-packages") / name
                if unpacked.is_file():
                    (site / name).parent.mkdir(parents=True, exist_ok=True)
                    _linked(unpacked, site / name)
                else:
                    archive.extract(name, site)
        (site / "torch/bin/torch_shm_manager").chmod(0o755)

    def _site(self, combination: Combination) -> Path:
        return self._folder / "site_{}_{}".format(*combination)

    def _work(self, combination: Combination) -> Path:
        return self._folder / "build_{}_{}".format(*combination)


def _linked(source: str | Path, target: str | Path) -> None:
    Path(target).unlink(missing_ok=True)
    os.link(source, target)
