"""The Pythons and CPUs that a pinned package can be selected for."""

visibility(["//rules/...", "//third_party/...", "//tools/..."])

PYTHONS = ["cp310", "cp311", "cp312", "cp313", "cp313t", "cp314", "cp314t", "cp315", "cp315t"]

# Those that our tool runs on: it needs 3.11, and zlib-ng has no wheel for the others.
TOOL_PYTHONS = ["cp311", "cp312", "cp313", "cp314", "cp314t"]

# Those whose headers third_party/pins/conda.json has.
PINNED_PYTHONS = ["cp310", "cp311", "cp312", "cp313", "cp313t", "cp314", "cp314t"]
CPUS = ["aarch64", "x86_64"]

# The other systems and CPUs that it has those headers for.
OTHER_TARGETS = [("macos", "aarch64"), ("macos", "x86_64"), ("windows", "x86_64")]

def target_name(python, cpu, system = "linux"):
    return "_".join([python, cpu] if system == "linux" else [python, system, cpu])

def condition(python, cpu, system = "linux"):
    return Label(":" + target_name(python, cpu, system))
