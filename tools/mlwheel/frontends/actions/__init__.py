"""The build actions of the Starlark rules.

An action is a module with a `run(request)`, which may return text for the user. The type of
`request` is the dataclass that the rule's JSON is parsed into.
"""
