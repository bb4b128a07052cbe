"""Small rules about names, paths, lists and globs."""

visibility(["//rules/...", "//tests/..."])

_ALPHANUMERIC = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

def is_made_of(text, punctuation):
    """Whether the text is not empty, and has only ASCII letters, digits and this punctuation."""
    return text != "" and not text.strip(_ALPHANUMERIC + punctuation)

def is_distribution_name(text):
    return is_made_of(text, "._-") and is_made_of(text[0] + text[-1], "")

def normalize_name(name):
    """A distribution's name as it is spelt in file names."""
    words = name.lower().replace("-", "_").replace(".", "_").split("_")
    return "_".join([word for word in words if word])

def split_list(texts):
    """The distinct words of some texts, in order. Commas and white space both separate them."""
    joined = " ".join(texts)
    for separator in (",", "\t", "\r", "\n"):
        joined = joined.replace(separator, " ")
    return {word: None for word in joined.split(" ") if word}.keys()

def is_relative_path(path):
    return all([part not in ("", ".", "..") for part in path.split("/")])

def is_library_name(name):
    """`a.so` and `a.so.1.2`, but not `a.so.txt`."""
    _, so, version = name.rpartition(".so")
    return so != "" and (version == "" or version.startswith(".") and not version.strip(".0123456789"))

def relative_path(path, beside):
    """The way to `path` from the folder of the file `beside`."""
    there, here = path.split("/"), beside.split("/")[:-1]
    shared = 0
    for ours, theirs in zip(here, there[:-1]):
        if ours != theirs:
            break
        shared += 1
    return "/".join([".."] * (len(here) - shared) + there[shared:])

def repository_path(file):
    """The file's path within its repository, which is also its name in py_wheel's output."""
    path = file.short_path
    return path.split("/", 2)[2] if path.startswith("../") else path

def path_on_disk(file, source):
    """The execution path of `source`: the file's `repository_path`, or that of a folder within it."""
    return file.path + source.removeprefix(repository_path(file))

def matches(path, globs):
    """`*` and `?` are the only wildcards, and `*` crosses folders, as in //tools/mlwheel."""
    for glob in globs:
        if _matches(path, glob.split("*")):
            return True
    return False

def _matches(path, pieces):
    if len(pieces) == 1:
        return len(path) == len(pieces[0]) and _stands_at(path, 0, pieces[0])
    start, end = len(pieces[0]), len(path) - len(pieces[-1])
    if start > end or not _stands_at(path, 0, pieces[0]) or not _stands_at(path, end, pieces[-1]):
        return False
    for piece in pieces[1:-1]:
        found = _find(path, piece, start, end)
        if found < 0:
            return False
        start = found + len(piece)
    return True

def _find(path, piece, start, end):
    if "?" not in piece:
        return path.find(piece, start, end)
    places = [at for at in range(start, end - len(piece) + 1) if _stands_at(path, at, piece)]
    return places[0] if places else -1

def _stands_at(path, at, piece):
    if "?" not in piece:
        return path.startswith(piece, at)
    return all([wanted in ("?", actual) for wanted, actual in zip(piece.elems(), path[at:].elems())])
