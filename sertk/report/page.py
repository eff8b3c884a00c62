"""Renders sections as one HTML page that needs no other file."""

import base64
import hashlib
from collections.abc import Sequence
from pathlib import Path

import jinja2

from sertk import __version__
from sertk.report.content import Section

MEDIA_TYPES = {".svg": "image/svg+xml", ".mp3": "audio/mpeg"}


def render(title: str, sections: Sequence[Section], media: Path, script: str = "") -> str:
    """`media` is the folder of the files that the sections name. Only `script` may run."""

    def embed(name: str) -> str:
        content = base64.b64encode((media / name).read_bytes()).decode()
        return f"data:{MEDIA_TYPES[Path(name).suffix]};base64,{content}"

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("sertk.report", "."),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    template = environment.get_template("page.html")
    code = script and Path(__file__).with_name(script).read_text("utf-8")
    code_hash = base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()
    values = {"embed": embed, "version": __version__, "code": code, "code_hash": code_hash}
    return template.render(title=title, sections=sections, **values)
