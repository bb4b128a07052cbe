"""Chooses a Bazel and replaces this process with it."""

import os
import shutil
import signal
from pathlib import Path

from mlwheel.frontends.launcher import conda, release, workspace
from mlwheel.frontends.launcher.cache import LaunchError, cache_root, say
from offline import debian, setup


def main(arguments: list[str]) -> int:
    try:
        command, variables = choose(arguments)
        # Python ignores SIGPIPE, and exec would hand that on.
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        os.execve(command[0], command + arguments, os.environ | variables)
    except (LaunchError, OSError) as error:
        say(str(error))
        return 1
    except KeyboardInterrupt:
        say("interrupted; the next run starts this step again")
        return 128 + signal.SIGINT


def choose(arguments: list[str]) -> tuple[list[str], dict[str, str]]:
    """The start of Bazel's command line, and the variables that it needs."""
    if named := os.environ.get("BAZEL"):
        binary = shutil.which(named)
        if binary is None:
            raise LaunchError(f"BAZEL is {named!r}, which is not an executable. Fix or unset it.")
        # With a symlink named bazel on PATH, BAZEL=bazel names this script.
        if Path(binary).resolve().name != "bazelw":
            return [binary], {}
    if bazelisk := shutil.which("bazelisk"):
        return [bazelisk], {}

    wanted = workspace.current()
    if wanted.major == 7 and not str(Path.cwd()).isascii():
        say(f"warning: {workspace.NOT_ASCII}")
    # Tests that start Bazel have no HOME, and find the cache by this variable.
    variables = {"BAZELW_CACHE": str(cache_root())}
    if (client := conda.find_client()) and (mirror := debian.find_mirror()):
        if "--ignore_all_rc_files" in arguments:
            raise LaunchError(
                "--ignore_all_rc_files would drop the options that supply Bazel's modules. "
                "Use --noworkspace_rc --nohome_rc --nosystem_rc."
            )
        command, needed = setup.command(
            wanted, conda.prefix(client, wanted), debian.modules(mirror)
        )
        # Bazel refuses --version after a startup option.
        return command[:1] if arguments == ["--version"] else command, variables | needed
    return [str(release.binary(wanted.version))], variables
