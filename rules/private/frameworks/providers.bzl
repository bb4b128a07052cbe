"""What the rules know of a framework, such as torch, that extensions are built against."""

visibility("//rules/...")

def _init(*, module, distribution, significant, cxxopts = [], gpu_options = {}, is_for_later_releases = False, layouts = [], loader_hooks = "", optional_libraries = [], without_module = ""):
    # Tuples, so that a depset can hold it.
    return {
        "cxxopts": tuple(cxxopts),
        "distribution": distribution,
        "gpu_options": tuple([(vendor, option) for vendor, options in gpu_options.items() for option in options]),
        "is_for_later_releases": is_for_later_releases,
        "layouts": tuple(layouts),
        "loader_hooks": loader_hooks,
        "module": module,
        "optional_libraries": tuple(optional_libraries),
        "significant": significant,
        "without_module": without_module,
    }

FrameworkInfo, _ = provider(
    doc = "A framework. All of its C++ targets depend on one that has this provider.",
    fields = {
        "cxxopts": "the options that its headers need",
        "distribution": "the name under which a wheel requires it, or \"\"",
        "gpu_options": "pairs of a vendor, and an option that its headers need of that vendor's compiler",
        "is_for_later_releases": "whether a file is to run on later releases than it is linked to",
        "layouts": "the built-in layouts that a wheel needs",
        "loader_hooks": "Python code for the loader module. It may replace that one's functions `_load` and `_start`",
        "module": "the module whose `__version__` chooses a variant",
        "optional_libraries": "the SONAMEs that a file needs only if it uses one of their symbols",
        "significant": "how many leading numbers of a release must match",
        "without_module": "advice for an extension that lacks its entry point",
    },
    init = _init,
)
