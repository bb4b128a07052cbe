"""Each module has a `check` that yields findings. Their names are stable: waivers hold them."""

CHECKS = (
    "archive",
    "platform-tag",
    "python-abi",
    "needed",
    "sibling-requirement",
    "dlopen",
    "search-path",
    "executable-stack",
    "text-relocations",
    "libpython",
    "undefined-symbols",
    "stable-abi",
    "exports",
    "imports",
    "loading",
    "signature",
    "gpu-architectures",
    "variant",
    "pypi",
    "size",
)
