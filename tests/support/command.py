"""Runs the mlwheel command in a process of its own."""

import os
import shlex
import sys

from tests.support.process import run

COMMAND = [sys.executable, "-B", "-m", "mlwheel"]
ENVIRONMENT = {"PYTHONPATH": os.pathsep.join(sys.path)}
AS_A_PROGRAM = {"mlwheel": ["env", f"PYTHONPATH={ENVIRONMENT['PYTHONPATH']}", *COMMAND]}
# A prefix. Without its capabilities, root obeys modes like anyone else.
UNPRIVILEGED = [] if os.geteuid() else ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]


def mlwheel(*arguments, prefix=(), module="mlwheel", env=(), **options):
    return run(*prefix, *COMMAND[:-1], module, *arguments, env=ENVIRONMENT | dict(env), **options)


def program(name, wheels, *arguments, **options):
    """Runs what `bazel run` would, on some wheels."""
    env = {"ML_WHEEL_FILES": shlex.join(map(str, wheels))}
    return mlwheel(*arguments, module=f"mlwheel.frontends.run.{name}", env=env, **options)


def rewritten(command, wheel, folder, *options):
    """The one wheel that a retag or a repair writes into an empty folder."""
    assert mlwheel(command, wheel, "-o", folder, *options).stderr == ""
    (output,) = folder.iterdir()
    return output


def refusal(*arguments, status=1, **options):
    """The one line that a failing command prints."""
    result = mlwheel(*arguments, check=False, **options)
    assert result.returncode == status, result.stderr
    (line,) = result.stderr.splitlines()
    return line


def peak_mib(*arguments):
    """The command's peak memory, measured from a small parent so that none is inherited."""
    code = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    return int(mlwheel(*arguments, prefix=[sys.executable, "-c", code]).stdout.split()[-1]) / 1024
