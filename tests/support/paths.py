"""Reach into a request's body."""


def at(body, path):
    """The value at a path such as `tools.0.name`."""
    for step in path.split("."):
        body = body[int(step) if isinstance(body, list) else step]
    return body
