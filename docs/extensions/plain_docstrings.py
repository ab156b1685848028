"""Keep Napoleon from reading structure into two kinds of plain sentence."""

import re


def keep_as_prose(app, what, name, obj, options, lines):
    if what == "property" and lines:
        lines[0] = f": {lines[0]}"  # or the words before a colon become its type
    for i in reversed(range(1, len(lines))):
        if not lines[i - 1] and re.fullmatch(r"\S.*\.", lines[i]):
            lines.insert(i, "")  # a second blank line keeps a sentence out of the parameters


def setup(app):
    app.setup_extension("sphinx.ext.autodoc")
    app.connect("autodoc-process-docstring", keep_as_prose, priority=400)  # before Napoleon
    return {"parallel_read_safe": True}
