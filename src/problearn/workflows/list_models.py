"""The models on offer, as a table."""

import pandas as pd

from problearn.models.catalog import LEARNERS, RESPONSES, STAGES, WRAPPERS, find, installed
from problearn.models.chain import Link, kind_of
from problearn.models.declaration import Setting
from problearn.models.parameter import Parameter
from problearn.models.protocol import as_protocol


def list_models(protocol: str = "standard") -> pd.DataFrame:
    """The built-in and installed learners, wrappers, stages and responses.

    Returns
    -------
    DataFrame
        A row for each parameter or setting: ``model, kind, summary, citation, name, low, high,
        scale, default, meaning``. A model with neither has one row without a name.
    """
    rows = []
    for name in (*LEARNERS, *WRAPPERS, *STAGES, *RESPONSES, *installed()):
        declaration = find(name)
        link = Link.of(declaration, as_protocol(protocol))
        items: list[dict[str, object]] = [
            {
                "name": own,
                "low": each.low,
                "high": each.high,
                "scale": _scale(each),
                "meaning": each.meaning,
            }
            for own, each in link.parameters.items()
        ]
        items += [
            {
                "name": own,
                "scale": "setting",
                "default": link.settings[own],
                "meaning": each.meaning,
            }
            for own, each in declaration.declared(Setting).items()
        ]
        about = {
            "model": name,
            "kind": kind_of(declaration),
            "summary": link.summary,
            "citation": declaration.citation,
        }
        rows += [about | item for item in items or [{}]]
    columns = [*about, "name", "low", "high", "scale", "default", "meaning"]
    return pd.DataFrame(rows, columns=columns)


def _scale(parameter: Parameter) -> str:
    if parameter.focus:
        return f"fine near {parameter.focus[0]:g}"
    return "log" if parameter.log else "linear"
