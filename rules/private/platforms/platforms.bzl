"""The Pythons and CPUs that a pinned package can be selected for."""

visibility(["//rules/...", "//third_party/...", "//tools/..."])

PYTHONS = ["cp310", "cp311", "cp312", "cp313", "cp313t", "cp314", "cp314t", "cp315", "cp315t"]
CPUS = ["aarch64", "x86_64"]

def condition(python, cpu):
    return Label("//rules/private/platforms:%s_%s" % (python, cpu))
