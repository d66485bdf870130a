"""The model that a user names, and the columns that it needs of a table."""

from collections.abc import Iterable
from dataclasses import replace

from problearn.data.table.options import TableOptions
from problearn.errors import InputError
from problearn.models.catalog import ModelSpec, as_named
from problearn.models.chain import Chain


def one_model(model: ModelSpec, protocol: str, lone_responses: bool = False) -> Chain:
    """The one chain that `model` names, with its response if it names one."""
    chains = as_named(model, protocol, lone_responses)
    if len(chains) > 1:
        raise InputError(
            f"{model} names {len(chains)} models ({', '.join(chain.name for chain in chains)}). "
            "Give one; to pick from a file, write FILE.py:NAME."
        )
    return chains[0]


def with_inputs(table: TableOptions | None, columns: Iterable[str]) -> TableOptions:
    """The options, under which these columns are read too."""
    table = table or TableOptions()
    return replace(table, inputs=list(dict.fromkeys([*table.inputs, *columns])))
