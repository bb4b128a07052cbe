"""Runs the programs of //tools/repo on the host's Python, and reads users' text files."""

visibility("//rules/...")

# Long enough for a CUDA build of torch on a slow line.
_TIMEOUT_SECONDS = 4 * 3600

# Bazel reads a file as one character for each byte.
_BYTE_ORDER_MARK = "\357\273\277"

def run_host_program(rctx, program, arguments, what, environment = {}):
    """Runs a program in the repository's folder.

    Args:
      rctx: The repository context.
      program: A module of //tools/repo.
      arguments: Its arguments.
      what: What it is doing, for the progress line and for errors.
      environment: Variables to add.

    Returns:
      Its standard output.
    """
    python = rctx.getenv("ML_WHEEL_PYTHON") or rctx.which("python3")
    if not python:
        fail("rules_ml_wheel needs a Python with pip to download packages: put python3 on PATH, or pass --repo_env=ML_WHEEL_PYTHON=PATH.")
    script = rctx.path(Label("//tools/repo:%s.py" % program))
    rctx.watch(script)
    rctx.watch(script.dirname.get_child("host.py"))
    rctx.report_progress(what)
    result = rctx.execute(
        [python, "-B", "-m", "repo." + program] + arguments,
        environment = environment | {"ML_WHEEL_PYTHON": str(python), "PYTHONPATH": str(script.dirname.dirname)},
        timeout = _TIMEOUT_SECONDS,
    )
    if result.return_code:
        fail("%s failed. %s" % (what, result.stderr.strip()))
    return result.stdout

def probe(rctx, fact, *arguments):
    return json.decode(run_host_program(rctx, "probe", [fact] + list(arguments), "Reading " + fact))

def read_text(ctx, label):
    """The file's text without a byte-order mark, or None if there is no such file."""
    path = ctx.path(label)
    ctx.watch(path)
    return ctx.read(path).removeprefix(_BYTE_ORDER_MARK) if path.exists else None

def local_path(rctx, text):
    """A path that a user typed: absolute, or relative to the root module's folder."""
    return rctx.path(text) if text.startswith("/") else rctx.workspace_root.get_child(text)
