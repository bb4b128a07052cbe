"""Seeded changes to small real files. The audit's verdict must be the loader's and the kernel's."""

import random

import pytest

from mlwheel.audit.auditor import audit_wheel
from mlwheel.audit.subject import Options
from mlwheel.base.progress import Progress
from tests.audit import mutations
from tests.support import binaries, wheels
from tests.support.process import run

HELPER = """
    __thread int shared = 2;
    static int forty;
    __attribute__((constructor)) static void start(void) { forty = 40; }
    int helper(void) { return forty; }
"""
USER = """
    #include <stdlib.h>
    extern __thread int shared;
    __attribute__((tls_model("initial-exec"))) static __thread volatile int own = 1;
    __attribute__((weak)) int weak_one(void);
    int helper(void);
    int answer(void) { return (helper() + shared) * own + atoi(getenv("ZERO")) + !!weak_one; }
"""
MAIN = "int main(void) { return answer(); }"
# It opens a library as Python does, and starts a hundred times sooner.
OPENER = """
    #include <dlfcn.h>
    int main(int count, char **arguments) {
      void *library = dlopen(arguments[1], RTLD_NOW);
      int (*answer)(void) = library ? dlsym(library, "answer") : 0;
      return answer ? answer() : 1;
    }
"""
CHANGES_PER_FIELD = 2


@pytest.mark.parametrize("subject", ["libuser.so", "libhelper.so", "program"])
@pytest.mark.parametrize(("linker", "hashes"), [("bfd", "gnu"), ("gold", "sysv")])
def test_the_verdicts_agree(tmp_path, subject, linker, hashes):
    flags = [f"-fuse-ld={linker}", f"-Wl,--hash-style={hashes},-z,now,-z,relro,-rpath,$ORIGIN"]
    (tmp_path / "map").write_text("HELPER_1 { global: helper; shared; local: *; };")
    package = tmp_path / "p"
    script = f"-Wl,--version-script={tmp_path}/map"
    helper = binaries.library(package / "libhelper.so", HELPER, script, *flags)
    if subject == "program":
        command = [binaries.compile_c(package / subject, USER + MAIN, helper, "-fPIE", *flags)]
    else:
        user = binaries.library(package / "libuser.so", USER, helper, *flags)
        command = [binaries.compile_c(tmp_path / "opener", OPENER), user]

    def works():
        try:
            return run(*command, env={"ZERO": "0"}, check=False).returncode == 42
        except OSError:
            return False

    def errors():
        files = {f"p/{path.name}": path for path in package.iterdir()}
        options = {"tag": "py3-none-linux_x86_64", "modes": dict.fromkeys(files, 0o755)}
        report = audit_wheel(
            wheels.make_wheel(tmp_path, "p", "1", files, **options), Options(), Progress()
        )
        return [finding.message for finding in report.findings if finding.severity == "error"]

    assert works()
    assert errors() == []
    path, generator = package / subject, random.Random(f"{subject} {linker}")
    original, fields = path.read_bytes(), mutations.fields(path)
    changes = dict(field.changed(original, generator) for field in fields * CHANGES_PER_FIELD)
    verdicts, disagreements = [], []
    for change, content in changes.items():
        path.write_bytes(content)
        verdicts.append(works())
        if verdicts[-1] == bool(found := errors()):
            disagreements.append(f"{change}: {'works, and ' + found[0] if found else 'fails'}")
    assert not disagreements, "\n".join(disagreements)
    assert min(verdicts.count(True), verdicts.count(False)) > 30
