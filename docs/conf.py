import sys
from pathlib import Path

DOCS = Path(__file__).parent
sys.path += [str(DOCS / "extensions"), str(DOCS.parent)]

project = "sciforest"

extensions = [
    "accuracy_tables",
    "dataset_table",
    "matplotlib.sphinxext.plot_directive",
    "myst_parser",
    "plain_docstrings",
    "sphinx.ext.autodoc",
    "sphinx.ext.doctest",
    "sphinx.ext.mathjax",
    "sphinx.ext.napoleon",
    # Copies MathJax into the site, so formulas render with no network.
    "sphinx-mathjax-offline",
]
exclude_patterns = ["_build", "benchmarks/*"]  # benchmarks.md includes those

myst_enable_extensions = ["attrs_block", "colon_fence", "dollarmath"]
myst_heading_anchors = 3

default_role = "literal"
autodoc_member_order = "bysource"
autodoc_typehints = "none"
napoleon_google_docstring = False
napoleon_use_ivar = True
strip_signature_backslash = True  # or Napoleon drops the underscore of `threshold_`

plot_formats = ["svg"]
plot_html_show_formats = False
plot_html_show_source_link = False
plot_rcparams = {"figure.constrained_layout.use": True, "font.size": 9, "savefig.bbox": "tight"}

html_theme = "furo"
html_title = project
html_show_copyright = False
html_static_path = ["_static"]
html_css_files = ["widths.css"]
