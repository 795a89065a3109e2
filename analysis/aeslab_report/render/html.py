"""One web page that holds everything it shows, and runs no script."""

import base64
from collections.abc import Mapping

import jinja2

from aeslab_report.render.layout import TEMPLATES, Data


def render_html(layout: Data, figures: Mapping[str, str]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    # As images, the figures cannot clash with each other's ids or styles.
    images = {key: base64.b64encode(svg.encode()).decode() for key, svg in figures.items()}
    return environment.get_template("report.html").render(**layout, images=images)
