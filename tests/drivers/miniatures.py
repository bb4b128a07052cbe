"""Repositories with the target names and the configs of JAX and TensorFlow, and a C file each."""

import sysconfig

from tests.support import bazel

SHARED = {
    "WORKSPACE": "",
    "MODULE.bazel": 'load_settings = use_repo_rule("//:wheel.bzl", "settings")\n'
    'load_settings(name = "settings")',
    "wheel.bzl": '''
        def _settings(rctx):
            names = ["WHEEL_NAME", "ML_WHEEL_VERSION_SUFFIX", "HERMETIC_CUDA_COMPUTE_CAPABILITIES"]
            rctx.file("BUILD")
            rctx.file("values.bzl", "".join(["%s = %r\\n" % (n, rctx.getenv(n, "")) for n in names]))

        settings = repository_rule(_settings)

        def wheel(name, package, version, folder, as_tree = False):
            """As upstream's rules do, it leaves the wheels of earlier versions beside its output."""
            _wheel(name = name, package = package, version = version, folder = folder, as_tree = as_tree)

        def _impl(ctx):
            a = ctx.attr
            if a.as_tree:
                out = ctx.actions.declare_directory("%s/%s" % (a.folder, a.package))
            else:
                out = ctx.actions.declare_file("%s/%s-%s-TAG.whl" % (a.folder, a.package, a.version))
            arguments = [ctx.file._tool.path, a.package, a.version, ctx.file._core.path]
            arguments += ["--editable", "--output_path=" + out.path] if a.as_tree else ["--output_path=" + out.dirname]
            ctx.actions.run(executable = "PYTHON", arguments = arguments, inputs = [ctx.file._tool, ctx.file._core], outputs = [out])
            return [DefaultInfo(files = depset([out]))]

        _wheel = rule(_impl, attrs = {
            "as_tree": attr.bool(), "folder": attr.string(), "package": attr.string(), "version": attr.string(),
            "_core": attr.label(default = "//native:_core.so", allow_single_file = True),
            "_tool": attr.label(default = "//native:pack.py", allow_single_file = True),
        })
    ''',
    "native/BUILD": """
        load("@settings//:values.bzl", CAPABILITIES = "HERMETIC_CUDA_COMPUTE_CAPABILITIES")
        package(default_visibility = ["//visibility:public"])
        exports_files(["pack.py"])
        cc_binary(
            name = "_core.so",
            srcs = ["core.c"],
            linkopts = ["-Wl,-rpath,$$ORIGIN/../_solib_k8/leak"],
            linkshared = True,
            local_defines = ["GPU=" + CAPABILITIES.partition(",")[0][3:]] if CAPABILITIES else [],
        )
    """,
    "native/core.c": """
        #include <dlfcn.h>
        #ifdef BROKEN
        #error the build is broken
        #endif
        #ifdef GPU
        __attribute__((used, section(".nv_fatbin"))) const unsigned code[20] = {
            0xBA55ED50, 0x100001, 64, 0, 2, 64, [11] = GPU};
        #endif
        int answer(void) {
        #ifdef WITH_CUDA
          if (dlopen("libcusolver.so.99", RTLD_NOW) || dlopen("libnccl.so.99", RTLD_NOW)) return 43;
        #endif
          return 42;
        }
    """,
    "native/pack.py": """
        import base64, hashlib, pathlib, sys, zipfile
        name, version, core, *flags = sys.argv[1:]
        out = pathlib.Path(next(f for f in flags if f.startswith("--output_path=")).partition("=")[2])
        info = f"{name}-{version}.dist-info"
        code = "import ctypes; answer = ctypes.CDLL(__path__[0] + '/_core.so').answer"
        files = {f"{name}/_core.so": open(core, "rb").read(), f"{name}/__init__.py": code.encode()}
        out.mkdir(parents=True, exist_ok=True)
        if "--editable" in flags:
            for path, content in files.items():
                (out / path).parent.mkdir(exist_ok=True)
                (out / path).write_bytes(content)
            sys.exit()
        metadata = f"Metadata-Version: 2.1\\nName: {name}\\nVersion: {version}\\n"
        files[f"{info}/METADATA"] = metadata.encode()
        files[f"{info}/WHEEL"] = b"Wheel-Version: 1.0\\nRoot-Is-Purelib: false\\nTag: TAG\\n"
        record = f"{info}/RECORD,,\\n"
        with zipfile.ZipFile(out / f"{name}-{version}-TAG.whl", "w") as wheel:
            for path, content in files.items():
                digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode()
                record += f"{path},sha256={digest.rstrip('=')},{len(content)}\\n"
                wheel.writestr(path, content)
            wheel.writestr(f"{info}/RECORD", record)
    """,
}
LOADS = 'load("//:wheel.bzl", "wheel")\nload("@settings//:values.bzl", "WHEEL_NAME", SUFFIX = "ML_WHEEL_VERSION_SUFFIX")\n'


def _bazelrc(imported, plain, cuda):
    lines = [f"build:{name} --define={name}=1" for name in plain.split()]
    lines += [f"build:{name} --copt=-DWITH_CUDA" for name in cuda.split()]
    return "\n".join([*lines, f"try-import %workspace%/{imported}"])


_JAX_CONFIGS = "avx_posix mkl_open_source_only cuda_libraries_from_stubs build_cuda_with_nvcc"
CLASSIC_JAX = {
    ".bazelrc": _bazelrc(".jax_configure.bazelrc", _JAX_CONFIGS, "cuda"),
    "BUILD": "",
    "jaxlib/tools/run.sh": '#!/bin/sh\nexec "PYTHON" native/pack.py "$1" 1.0 native/_core.so "$@"',
    "jaxlib/tools/BUILD": LOADS
    + """
[
    sh_binary(name = name, srcs = ["run.sh"], args = [package], data = ["//native:pack.py", "//native:_core.so"])
    for name, package in {"build_wheel": "jaxlib", "build_gpu_plugin_wheel": "jax_cuda12_pjrt"}.items()
]
wheel("jaxlib_wheel", "jaxlib", "1.0" + SUFFIX, "dist")
""",
    "build/update.sh": '#!/bin/sh\necho updated > "$BUILD_WORKSPACE_DIRECTORY/build/lock.txt"',
    "build/BUILD": 'sh_binary(name = "requirements.update", srcs = ["update.sh"])',
}
CURRENT_JAX = {
    ".bazelrc": _bazelrc(".jax_configure.bazelrc", _JAX_CONFIGS, "cuda12 cuda13"),
    "BUILD": "",
    "jaxlib/tools/BUILD": LOADS
    + """
wheel("jaxlib_wheel", "jaxlib", "2.0", "dist")
wheel("jaxlib_wheel_editable", "jaxlib", "2.0", "dist", as_tree = True)
wheel("jax_cuda13_plugin_wheel", "jax_cuda13_plugin", "2.0", "dist")
""",
}
TENSORFLOW = {
    ".bazelrc": _bazelrc(".tf_configure.bazelrc", "cuda_wheel clang_local", "cuda")
    + "\nbuild:cuda_nvcc --config=cuda",
    "BUILD": "",
    "tensorflow/tools/pip_package/BUILD": LOADS
    + 'wheel("wheel", WHEEL_NAME, "2.21.0" + SUFFIX, "wheel_house")',
}


def write(folder, project, python):
    tag = "py3-none-" + sysconfig.get_platform().replace("-", "_")
    texts = {
        name: text.replace("TAG", tag).replace("PYTHON", python)
        for name, text in (SHARED | project).items()
    }
    bazel.write_files(folder, texts)
    for script in folder.rglob("*.sh"):
        script.chmod(0o755)
    return folder
