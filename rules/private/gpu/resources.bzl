"""What a compilation of GPU code takes, for each number of threads from one on.

Bazel takes only a top-level function for that, and gives it nothing of ours.
"""

visibility("private")

# For each thread: a kernel with torch's headers, and one of flash-attention's with CUTLASS.
_USUAL_MB = 1536
_HEAVY_MB = 5120

def _resources(threads, memory):
    """Much of the time goes to steps that run alone. A core for each thread would leave a quarter of a small machine idle."""
    return {"cpu": 1.2 if threads > 1 else 1, "memory": memory * threads}

def _usual_1(_os, _inputs):
    return _resources(1, _USUAL_MB)

def _usual_2(_os, _inputs):
    return _resources(2, _USUAL_MB)

def _usual_3(_os, _inputs):
    return _resources(3, _USUAL_MB)

def _usual_4(_os, _inputs):
    return _resources(4, _USUAL_MB)

def _heavy_1(_os, _inputs):
    return _resources(1, _HEAVY_MB)

def _heavy_2(_os, _inputs):
    return _resources(2, _HEAVY_MB)

USUAL = [_usual_1, _usual_2, _usual_3, _usual_4]
HEAVY = [_heavy_1, _heavy_2]
