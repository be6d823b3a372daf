"""Sphinx's settings. The source folder is the repository, so that a link means the same here as in a file browser."""

import sys
from pathlib import Path

import mlxidx

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE))

project = "mlxidx"
release = mlxidx.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "reference_pages"]

root_doc = "docs/index"
include_patterns = ["*.md", "docs/**"]
exclude_patterns = [".*", "build"]

myst_heading_anchors = 3
default_role = "code"
autodoc_typehints = "none"
autodoc_use_type_comments = False
add_module_names = False

html_theme = "furo"
html_title = f"mlxidx {release}"
html_show_copyright = False
