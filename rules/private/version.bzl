"""PEP 440 versions. Output names are fixed during analysis, so `packaging` cannot do this."""

visibility(["//rules/...", "//tests/..."])

_DIGITS = "0123456789"

# Longer spellings come before the ones that they start with.
_PRE = {"alpha": "a", "a": "a", "beta": "b", "b": "b", "preview": "rc", "pre": "rc", "rc": "rc", "c": "rc"}
_POST = {"post": ".post", "rev": ".post", "r": ".post"}
_DEV = {"dev": ".dev"}

def normalize_version(text):
    """The normal form of a version, or None if it is not one."""
    parts = _parse(text)
    return "".join(parts) if parts else None

def release_of(version):
    """`1.2` for the valid version `1.2rc1.dev3`."""
    return _parse(version)[0]

def with_suffix(version, suffix):
    """Gives a version a new suffix, such as `rc1`, `.dev20260101` or `+local`.

    The old development and local parts always go. The old pre- and post-release parts name a
    release of their own, so they stay unless the suffix has one.

    Args:
      version: A valid version.
      suffix: The text to put after it.

    Returns:
      The normal form of the result, or None if the suffix is not valid.
    """
    release, pre, post, _, _ = _parse(version)
    new = _parse("1" + suffix)
    if not new or new[0] != "1" or suffix[:1].isdigit():
        return None
    return "".join([release, new[1] or pre, new[2] or ("" if new[1] else post), new[3], new[4]])

def release_numbers(text):
    """The numbers of a version like 2.13.0, or None for any other text."""
    parts = text.split(".")
    return [int(part) for part in parts] if all([_is_number(part) for part in parts]) else None

def _parse(text):
    """A list of the release, pre, post, dev and local parts in normal form, or None."""
    public, plus, local = text.strip().lower().removeprefix("v").partition("+")
    epoch, bang, public = public.rpartition("!")
    if bang and not _is_number(epoch):
        return None

    rest = public.lstrip(_DIGITS + ".")
    numbers = public.removesuffix(rest)
    if rest and numbers.endswith("."):
        numbers, rest = numbers[:-1], "." + rest
    numbers = release_numbers(numbers)
    if not numbers:
        return None
    release = ("%d!" % int(epoch) if bang and int(epoch) else "") + ".".join([str(n) for n in numbers])

    pre, rest = _segment(rest, _PRE)
    if rest.startswith("-") and _is_number(rest[1:2]):
        rest = "post" + rest[1:]
    post, rest = _segment(rest, _POST)
    dev, rest = _segment(rest, _DEV)
    local = _local(local) if plus else ""
    return None if rest or local == None else [release, pre, post, dev, local]

def _segment(text, spellings):
    """Splits a segment such as `-rc.1` from the start of the text."""
    bare = _without_separator(text)
    for spelling, normal in spellings.items():
        if bare.startswith(spelling):
            number = _without_separator(bare.removeprefix(spelling))
            rest = number.lstrip(_DIGITS)
            return "%s%d" % (normal, int(number.removesuffix(rest) or "0")), rest
    return "", text

def _local(text):
    parts = text.replace("-", ".").replace("_", ".").split(".")
    if not all([part and not part.strip(_DIGITS + "abcdefghijklmnopqrstuvwxyz") for part in parts]):
        return None
    return "+" + ".".join([str(int(part)) if _is_number(part) else part for part in parts])

def _without_separator(text):
    return text[1:] if text[:1] in (".", "-", "_") else text

def _is_number(text):
    return text != "" and not text.strip(_DIGITS)
