"""The environment variables that existing release scripts set. No other file names them."""

load("//rules/private:names.bzl", "is_made_of", "split_list")

visibility("//rules/...")

# The variable that may name the site-packages folder of an installed framework.
INSTALLED_BY = {"torch": "TORCH_SOURCE"}

_FIXED = "ML_WHEEL_FIXED_VERSION"

def requested_releases(rctx, framework):
    """The releases that the environment asks for, or None if it is silent, and the variable's name."""
    if framework == "torch":
        text = rctx.getenv("RAIDEN_TORCH_ABIS")
        return {"requested": None if text == None else split_list([text]), "requested_by": "RAIDEN_TORCH_ABIS"}
    text = rctx.getenv("RAIDEN_JAX_VERSION", "").strip()
    return {"requested": [text] if text else None, "requested_by": "RAIDEN_JAX_VERSION"}

def is_installed_only(rctx):
    """Whether the installed framework is the only release to build for, whatever else is asked. The build backend sets this."""
    return bool(rctx.getenv("ML_WHEEL_INSTALLED_ONLY"))

def version_variables(rctx):
    """A struct of the `suffix`, the `git_hash` and the `wheel_name`, and `origin`, which names the suffix's variables."""
    fixed = rctx.getenv(_FIXED)
    if fixed:
        suffix, commit, name = (fixed + ",,").split(",")[:3]
        return struct(git_hash = commit, origin = "%s=%s" % (_FIXED, fixed), suffix = suffix, wheel_name = name)
    suffix, commit = _version_suffix(rctx), rctx.getenv("ML_WHEEL_GIT_HASH", "").strip()
    if commit and not is_made_of(commit, "._-"):
        fail("ML_WHEEL_GIT_HASH is %r. Set it to a commit's hash." % commit)
    return struct(git_hash = commit, origin = suffix.origin, suffix = suffix.text, wheel_name = rctx.getenv("WHEEL_NAME", "").strip())

def fixed_version(rctx):
    """NAME=VALUE for an sdist's .bazelrc. `version_variables` then gives what it gives now, in any environment."""
    now = version_variables(rctx)
    return "%s=%s,%s,%s" % (_FIXED, now.suffix, now.git_hash, now.wheel_name)

def _version_suffix(rctx):
    """The suffix under tpu_sync's scheme, or else under TensorFlow's and JAX's.

    Args:
      rctx: The repository context.

    Returns:
      A struct of `text`, and of `origin`, which names the variables for an error message.
    """
    extras = rctx.getenv("WHEEL_VERSION_EXTRAS")
    kind = rctx.getenv("ML_WHEEL_TYPE", "").strip()
    if extras != None:
        if kind:
            fail("WHEEL_VERSION_EXTRAS is %r and ML_WHEEL_TYPE is %r. Each sets the whole suffix: unset one." % (extras, kind))
        return struct(text = extras.strip(), origin = "WHEEL_VERSION_EXTRAS=%s" % extras)

    names = ["ML_WHEEL_BUILD_DATE", "ML_WHEEL_GIT_HASH", "ML_WHEEL_VERSION_SUFFIX"]
    values = [rctx.getenv(name, "").strip() for name in names]
    date, commit, custom = values[0].replace("-", ""), values[1].lstrip("0")[:9], values[2].replace("-", "")
    dev = ".dev" + date if date else ""
    schemes = {
        "custom": dev + ("+" + commit if commit else "") + custom,
        "nightly": dev,
        "release": custom,
        "snapshot": ".dev0+selfbuilt",
    }
    if kind and kind not in schemes:
        fail("ML_WHEEL_TYPE is %r. Set it to one of: %s." % (kind, ", ".join(schemes)))
    if kind == "nightly" and not date:
        fail("ML_WHEEL_TYPE=nightly needs a date, and the build reads no clock. Pass --repo_env=ML_WHEEL_BUILD_DATE=YYYY-MM-DD.")
    given = ["%s=%s" % pair for pair in zip(["ML_WHEEL_TYPE"] + names, [kind] + values) if pair[1]]

    # The build backend sets this, since an installer trusts the version in [project].
    default = "" if rctx.getenv("ML_WHEEL_STATIC_VERSION") else schemes["snapshot"]
    return struct(text = schemes.get(kind, default), origin = " ".join(given))
