"""Settles the repository names of an extension, which all modules that use it share."""

visibility("private")

# Where a package comes from, which may differ between two declarations of the same thing.
_INDEX = ["index_url", "index_url_env"]

def claims(mctx, extension, kinds):
    """The repositories to declare.

    A name goes to the module nearest the root. Every dependency's declaration also gets the name
    `<module>.<name>`, by which it can be had whatever the other modules declare.

    Args:
      mctx: The module context.
      extension: Its name, for messages.
      kinds: The names of its tag classes. Each has a `name`.

    Returns:
      A list of structs: the tag's `kind`, its `attributes`, its `module`, and `lost_to`, which is the
      claim that has its plain name for something else, or None.
    """
    owners, settled = {}, []
    for module in mctx.modules:
        for kind, tag in [(kind, tag) for kind in kinds for tag in getattr(module.tags, kind)]:
            attributes = {key: getattr(tag, key) for key in dir(tag)}
            claim = struct(attributes = attributes, kind = kind, lost_to = None, module = module)
            owner = owners.get(tag.name)
            if not owner:
                owners[tag.name] = claim
                settled.append(claim)
            elif owner.module == module:
                fail("%s.%s: the module %r declares the name %r twice." % (extension, kind, module.name, tag.name))
            if not module.is_root:
                own_name = "%s.%s" % (module.name, tag.name)
                lost_to = owner if owner and _meaning(owner) != _meaning(claim) else None
                named = {"distribution": tag.distribution or tag.name} if kind == "package" else {}
                settled.append(struct(attributes = attributes | named | {"name": own_name}, kind = kind, lost_to = lost_to, module = module))
                if lost_to:
                    # buildifier: disable=print
                    print("The modules %r and %r both declare @%s, differently, and both get the first one's. For its own, the second can say use_repo(%s, %s = %r)." % (
                        owner.module.name,
                        module.name,
                        tag.name,
                        extension,
                        tag.name,
                        own_name,
                    ))
    return settled

def _meaning(claim):
    # A wheelhouse has no version but what its pin file says.
    ignored = _INDEX + ([] if claim.kind == "wheelhouse" else ["pins"])
    return claim.kind, {key: value for key, value in claim.attributes.items() if key not in ignored}
