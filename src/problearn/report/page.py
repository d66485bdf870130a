"""One self-contained page, made of sections, with its figures saved beside it."""

import base64
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

import jinja2
import pandas as pd
from matplotlib.figure import Figure
from PIL import Image

from problearn.report.figures.style import house_style
from problearn.report.labels import amount, number, p_value
from problearn.report.page_files import FIGURES, replace_files
from problearn.text import file_stem, write_csv

PAGE = "report.html"
MAX_ROWS = 200
_DPI = 200
_ABREAST_INCHES = 6
_FULL_COLOUR_BYTES = 6_000_000


@dataclass(frozen=True)
class Note:
    """A paragraph that stands out: a caution, or why an analysis is absent."""

    text: str


@dataclass(frozen=True)
class Picture:
    """A figure, which is also saved under its name as PNG and PDF, with its numbers as CSV."""

    name: str
    figure: Figure
    numbers: pd.DataFrame
    caption: str


@dataclass(frozen=True)
class Table:
    """A frame, of which the page shows the first `MAX_ROWS` rows.

    Attributes
    ----------
    headings
        The columns to show and what to call them; by default all, under their own names.
        Columns named ``p`` or ``p_*`` are printed as p-values.
    name
        If given, the whole frame is saved as CSV under this name.
    folded
        Hide the rows until the reader asks for them.
    form
        How the page prints its floats, such as ".2f"; by default to four digits.
    """

    caption: str
    frame: pd.DataFrame
    headings: Mapping[str, str] | None = None
    name: str = ""
    folded: bool = False
    form: str = ""


@dataclass(frozen=True)
class Section:
    """A heading and its blocks, in order. A string is a paragraph. Nothing is read as markup."""

    title: str
    blocks: Sequence[Block]


Block = str | Note | Picture | Table | Section


def _add_file(files: dict[str, bytes], name: str, suffix: str, content: bytes) -> str:
    path = f"{FIGURES}/{file_stem(name)}.{suffix}"
    if path in files:
        raise ValueError(f"Two blocks of the page are named {name!r}.")
    files[path] = content
    return path


def _add_csv(files: dict[str, bytes], name: str, frame: pd.DataFrame) -> str:
    stream = io.StringIO()
    write_csv(frame, stream)
    return _add_file(files, name, "csv", stream.getvalue().encode())


@house_style()
def _picture_view(picture: Picture, files: dict[str, bytes]) -> dict[str, object]:
    png, pdf = io.BytesIO(), io.BytesIO()
    picture.figure.savefig(png, format="png", dpi=_DPI, pil_kwargs={"compress_level": 3})
    picture.figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    _add_file(files, picture.name, "png", png.getvalue())
    _add_file(files, picture.name, "pdf", pdf.getvalue())
    return {
        "kind": "picture",
        "caption": picture.caption,
        "inches": picture.figure.get_figwidth(),
        "wide": picture.figure.get_figwidth() > _ABREAST_INCHES,
        "stem": _add_csv(files, picture.name, picture.numbers).removesuffix(".csv"),
    }


def _cells(column: pd.Series, form: str) -> list[str]:
    if str(column.name).partition("_")[0] == "p":
        return [p_value(p) for p in column]
    if form and column.dtype.kind == "f":
        return [amount(value, form) for value in column]
    return [number(value) for value in column]


def _table_view(table: Table, files: dict[str, bytes]) -> dict[str, object]:
    headings = table.headings or {name: name.replace("_", " ") for name in table.frame}
    shown = table.frame.head(MAX_ROWS)
    columns = [_cells(shown[name], table.form) for name in headings]
    return {
        "kind": "table",
        "caption": table.caption,
        "folded": table.folded,
        "headings": list(headings.values()),
        "numeric": [pd.api.types.is_numeric_dtype(shown[name]) for name in headings],
        "rows": list(zip(*columns, strict=True)),
        "omitted": len(table.frame) - len(shown),
        "path": table.name and _add_csv(files, table.name, table.frame),
    }


def _view(block: Block, files: dict[str, bytes]) -> dict[str, object]:
    """What the template needs of a block. The block's files are added to `files`."""
    if isinstance(block, Section):
        blocks = [_view(each, files) for each in block.blocks]
        return {"kind": "section", "title": block.title, "blocks": blocks}
    if isinstance(block, Picture):
        return _picture_view(block, files)
    if isinstance(block, Table):
        return _table_view(block, files)
    if isinstance(block, Note):
        return {"kind": "note", "text": block.text}
    return {"kind": "paragraph", "text": block}


def _embedded_images(files: Mapping[str, bytes]) -> dict[str, str]:
    """Every PNG in base 64. If together they are heavy, the page's copies get 256 colours."""
    images = {path: content for path, content in files.items() if path.endswith(".png")}
    if sum(map(len, images.values())) > _FULL_COLOUR_BYTES:
        for path, content in images.items():
            smaller = io.BytesIO()
            image = Image.open(io.BytesIO(content)).convert("RGB")
            image.quantize(method=Image.Quantize.MAXCOVERAGE).save(smaller, "png")
            images[path] = smaller.getvalue()
    return {path: base64.b64encode(content).decode() for path, content in images.items()}


def write_page(
    folder: Path,
    title: str,
    lead: Sequence[str | Section],
    sections: Sequence[Section],
    *,
    one_column: bool = False,
) -> Path:
    """Write ``report.html`` and ``figures/`` in a folder, and return the page's path.

    Parameters
    ----------
    lead
        The findings, which open the page.
    one_column
        Set the figures one below another, each at the page's width.

    Raises
    ------
    InputError
        If a file that this function did not write has a name that it needs.
    """
    files: dict[str, bytes] = {}
    views = [_view(section, files) for section in sections]
    template = jinja2.Template(
        resources.files(__package__).joinpath("page.html").read_text(encoding="utf-8"),
        autoescape=True,
        trim_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    opening = [_view(block, files) for block in lead]
    files[PAGE] = template.render(
        title=title,
        lead=opening,
        sections=views,
        one_column=one_column,
        images=_embedded_images(files),
    ).encode()
    replace_files(folder, files)
    return folder / PAGE
