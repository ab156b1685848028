"""Keep Napoleon from reading structure into two kinds of plain sentence."""


def keep_as_prose(app, what, name, obj, options, lines):
    if what == "property" and lines:
        lines[0] = f": {lines[0]}"  # or the words before a colon become its type
    for i in reversed(range(len(lines))):
        if lines[i].startswith("The other parameters"):
            lines.insert(i, "")  # two blank lines end the list of parameters


def setup(app):
    app.setup_extension("sphinx.ext.autodoc")
    app.connect("autodoc-process-docstring", keep_as_prose, priority=400)  # before Napoleon
    return {"parallel_read_safe": True}
