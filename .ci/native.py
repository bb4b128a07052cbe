"""On Windows or a Mac: repairs that system's published jaxlib, then installs it and computes."""

import subprocess
import sys
import tempfile
from pathlib import Path


def python(*arguments: str | Path) -> None:
    subprocess.run([sys.executable, *arguments], check=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        published, repaired = Path(name, "published"), Path(name, "repaired")
        python("-m", "pip", "download", "--no-deps", "--dest", published, "jaxlib==0.12.2")
        python("-m", "mlwheel", "repair", *published.iterdir(), "-o", repaired)
        python("-m", "mlwheel", "audit", *repaired.iterdir())
        python("-m", "pip", "install", *repaired.iterdir(), "jax==0.12.2")
    python("-c", "import jax.numpy; assert jax.numpy.arange(4).sum() == 6")


if __name__ == "__main__":
    main()
