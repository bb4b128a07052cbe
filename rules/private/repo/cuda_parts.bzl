"""The repositories that hold CUDA's files: one for each pip download, or one for an installed toolkit."""

load("//rules/private:version.bzl", "release_numbers")
load(":host.bzl", "read_text")
load(":pins.bzl", "pin_command", "read_pins", "suits")
load(":pip.bzl", "DOWNLOAD_ATTRS", "fetch", "local_source")

visibility("private")

def _component(packages, libraries, deps = ["runtime"]):
    return struct(deps = deps, libraries = libraries, packages = ["nvidia-" + name for name in packages])

# The first package has the libraries.
COMPONENTS = {
    "cublas": _component(["cublas"], ["cublas", "cublasLt"]),
    "cufft": _component(["cufft"], ["cufft"]),
    "curand": _component(["curand"], ["curand"]),
    "cusolver": _component(["cusolver"], ["cusolver"], ["cublas", "cusparse"]),
    "cusparse": _component(["cusparse"], ["cusparse"], ["nvjitlink", "runtime"]),
    "nvjitlink": _component(["nvjitlink"], ["nvJitLink"]),
    "nvrtc": _component(["cuda-nvrtc"], ["nvrtc"]),
    "nvtx": _component(["nvtx"], []),
    "runtime": _component(["cuda-runtime", "cuda-cccl", "cuda-crt"], ["cudart"], []),
}

_COMPILER = _component(["cuda-nvcc", "nvvm"], [])

_START = """\
load("@rules_cc//cc:cc_library.bzl", "cc_library")

package(default_visibility = ["//visibility:public"])

filegroup(name = "compiler", srcs = glob(["{root}/bin/**", "{root}/include/fatbinary_section.h", "{root}/nvvm/**"], allow_empty = True))

cc_library(
    name = "headers",
    hdrs = glob([folder + "/**" for folder in {includes}], allow_empty = True),
    includes = {includes},
)
"""

_LIBRARY = """
cc_library(name = "{name}", srcs = {files}, deps = [":headers"])
"""

def pinned_version(pins, part):
    """The version of the package that has a component's libraries, or nothing."""
    return "".join([key.partition("==")[2] for key in _keys(pins, _part(part).packages[0])][:1])

def pin_problem(pins, label, version):
    """Why a release cannot be downloaded, or nothing."""
    if release_numbers(version)[0] < 13:
        return "pip has no nvcc for CUDA %s. Install that toolkit, and set `path` or `path_env` of its cuda.release to the folder. Or use CUDA 13.0." % version
    if not pinned_version(pins, "compiler").startswith(version + "."):
        return "CUDA %s has no pin for its nvcc. Run: %s" % (version, _pin_command(label, version))
    return ""

def folder_problem(rctx, folder, version):
    """Why a folder is not the toolkit of a release, or nothing."""
    nvcc = folder.get_child("bin", "nvcc")
    rctx.watch(nvcc)
    header = read_text(rctx, _target_folder(folder).get_child("include", "cuda_runtime_api.h"))
    if not (nvcc.exists and header):
        return "CUDA %s is to come from %s, which lacks bin/nvcc or include/cuda_runtime_api.h. Name the toolkit's top folder." % (version, folder)
    for line in header.splitlines():
        words = [word for word in line.replace("\t", " ").split(" ") if word]
        if words[:2] == ["#define", "CUDART_VERSION"] and words[2].isdigit():
            found = "%d.%d" % (int(words[2]) // 1000, int(words[2]) % 1000 // 10)
            return "" if found == version else "%s holds CUDA %s, and its cuda.release says %s. Change one of them." % (folder, found, version)
    return ""

def _part(name):
    return COMPONENTS.get(name, _COMPILER)

def _keys(pins, package):
    return [key for key in pins if key.startswith(package + "==")]

def _pin_command(label, version, options = ""):
    extras = ",".join(["cccl", "nvcc"] + [name for name in COMPONENTS if name != "runtime"])
    return pin_command(label, "'cuda-toolkit[%s]==%s.*' --with-dependencies%s" % (extras, version, options))

def _target_folder(toolkit):
    """conda keeps the headers and libraries only there. NVIDIA's installer also links them from the top."""
    targets = toolkit.get_child("targets")
    return sorted(targets.readdir(), key = str)[-1] if targets.exists and not toolkit.get_child("lib64").exists else toolkit

def _build_file(rctx, root, libraries):
    """`libraries` maps a target's name to a component."""
    folder = rctx.path(root + "/lib")
    names = [path.basename for path in folder.readdir()] if folder.exists else []
    includes = [path for path in (root + "/include", root + "/include/cccl") if rctx.path(path).exists]
    text = _START.format(includes = includes, root = root)
    for target, component in libraries.items():
        # A SONAME has one number.
        files = [name for stem in component.libraries for name in names if name.removeprefix("lib%s.so." % stem).isdigit()]
        text += _LIBRARY.format(files = ["%s/lib/%s" % (root, name) for name in files], name = target)
    return text

def _download_impl(rctx):
    attr, pins, wanted = rctx.attr, read_pins(rctx, rctx.attr.pins), {}
    if pin_problem(pins, attr.pins, attr.version):
        # The hub does not select this repository. Only a command such as `bazel vendor` fetches it.
        rctx.file("BUILD.bazel")
        return
    for package in _part(attr.part).packages:
        keys = _keys(pins, package)
        files = {file: digest for key in keys[:1] for file, digest in pins[key].items() if suits(file, "cp311", attr.cpu)}
        if len(keys) > 1 or not files:
            fail("CUDA %s needs one pin of %s for %s. Run: %s" % (attr.version, package, attr.cpu, _pin_command(attr.pins, attr.version, " --python 3.11 --cpu " + attr.cpu)))
        wanted[keys[0]] = files
    root = "nvidia/cu" + attr.version.partition(".")[0]
    folders = ["bin", "include", "nvvm"] if attr.part == "compiler" else ["include", "lib"]

    # The wheels serve any Python.
    fetch(rctx, {"cpu": attr.cpu, "pins": wanted, "python": "cp311", "unpack": [root + "/" + folder for folder in folders]}, " ".join(wanted))
    rctx.delete("wheels")
    rctx.file("BUILD.bazel", _build_file(rctx, "site-packages/" + root, {"cc": _part(attr.part)}))

cuda_download = repository_rule(
    implementation = _download_impl,
    attrs = DOWNLOAD_ATTRS | {"cpu": attr.string(), "part": attr.string(), "version": attr.string()},
)

# nvcc starts these. A toolkit's `bin` may also hold all the programs of a conda environment.
_PROGRAMS = ["crt", "cudafe++", "fatbinary", "nvcc", "nvcc.profile", "nvlink", "ptxas"]

def _folder_impl(rctx):
    toolkit = local_source(rctx, rctx.attr.path, rctx.attr.path_env)
    if not toolkit:
        rctx.file("BUILD.bazel")
        return
    target = _target_folder(toolkit)
    links = {"bin/" + name: toolkit.get_child("bin", name) for name in _PROGRAMS} | {
        "include": target.get_child("include"),
        "lib": target.get_child("lib64" if target.get_child("lib64").exists else "lib"),
        "nvvm/bin": toolkit.get_child("nvvm", "bin"),
        "nvvm/libdevice": toolkit.get_child("nvvm", "libdevice"),
    }
    for name, path in links.items():
        if path.exists:
            rctx.symlink(path, "toolkit/" + name)
    text = _build_file(rctx, "toolkit", {name + "_cc": component for name, component in COMPONENTS.items()})
    rctx.file("BUILD.bazel", text + "".join(['\nalias(name = "%s_headers", actual = ":headers")\n' % name for name in COMPONENTS]))

cuda_folder = repository_rule(implementation = _folder_impl, attrs = {"path": attr.string(), "path_env": attr.string()}, local = True)
