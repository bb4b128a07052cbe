"""The Pythons and CPUs that a pinned package can be selected for."""

visibility(["//rules/...", "//third_party/...", "//tools/..."])

PYTHONS = ["cp310", "cp311", "cp312", "cp313", "cp313t", "cp314", "cp314t", "cp315", "cp315t"]

# Those that our tool runs on: it needs 3.11, and zlib-ng has no wheel for the others.
TOOL_PYTHONS = ["cp311", "cp312", "cp313", "cp314", "cp314t"]

CPUS = ["aarch64", "x86_64"]

# The other systems and CPUs that third_party/pins/conda.json has Python's headers for.
OTHER_TARGETS = [("macos", "aarch64"), ("macos", "x86_64"), ("windows", "x86_64")]

# The Pythons whose headers it has, each with its systems and CPUs.
PINNED_PYTHONS = {
    python: [("linux", cpu) for cpu in CPUS] + OTHER_TARGETS
    for python in ["cp310", "cp311", "cp312", "cp313", "cp313t", "cp314", "cp314t"]
} | {"cp315": [("linux", "x86_64")]}

def target_name(python, cpu, system = "linux"):
    return "_".join([python, cpu] if system == "linux" else [python, system, cpu])

def condition(python, cpu, system = "linux"):
    return Label(":" + target_name(python, cpu, system))

def first_condition(python, cpu):
    """Holds in a matrix whose `:first_python` is this one."""
    return Label(":first_" + target_name(python, cpu))
