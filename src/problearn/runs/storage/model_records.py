"""What a run's manifest says of a model, so that its results can be read without its code."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

from problearn.compiler.compiled_link import CompiledLink
from problearn.compiler.fingerprint import file_hash, link_fingerprints
from problearn.compiler.graph.recurrence import Recurrence
from problearn.compiler.influence import reads_the_range
from problearn.compiler.program import Program
from problearn.compiler.responses.compiled_response import CompiledResponse
from problearn.compiler.variation import Variation
from problearn.data.dataset import Task
from problearn.models.inputs import Input
from problearn.models.parameter import Parameter
from problearn.runs.contestants import Entry, data_key
from problearn.runs.lineup import LIKELIHOOD, MSE, SHARED, Planned, response_parameters_of
from problearn.runs.results import ModelInfo
from problearn.runs.storage.cohorts import Cohort

#: Where a dataset's record keeps the models of each role.
SECTIONS = {MSE: "models", LIKELIHOOD: "likelihood", SHARED: "shared_likelihood"}


def section(record: Mapping[str, Any], role: str) -> dict[str, Any]:
    """A dataset's models in one role. Format 1 has only least squares."""
    return record.get(SECTIONS[role], {})


def describe(planned: Planned, entry: Entry, inert: Sequence[str]) -> dict[str, Any]:
    """What the manifest says of a model on one dataset, where the `inert` have no effect."""
    chain, program, notes = planned.chain, entry.program, list(entry.contestant.notes)
    if chain.overrides:
        notes.append(f"{chain.name} differs from its declaration: {_in_words(chain.overrides)}.")
    learner, response = chain.links[0].declaration, program.response
    citations = (link.declaration.citation for link in chain.links)
    steps = [[each.recurrence.to_json(), each.parameters, each.inputs] for each in program.compiled]
    return {
        "key": entry.key,
        "unpooled_key": entry.unpooled_key,
        "data_key": entry.data_key,
        "sha256": entry.contestant.code,
        "links": link_fingerprints(chain),
        "files": planned.files,
        "notes": notes,
        "parts": list(chain.parts),
        "summary": chain.links[0].summary,
        "citation": "; ".join(dict.fromkeys(filter(None, citations))),
        "family": learner.family,
        "tracks_volatility": learner.tracks_volatility,
        "uses_range": reads_the_range(chain),
        "parameters": {name: asdict(each) for name, each in chain.parameters.items()},
        "hand": response_parameters_of(chain) if response else [],
        "inert": list(inert),
        "overrides": dict(chain.overrides),
        "settings": [dict(link.settings) for link in chain.links],
        "inputs": [asdict(each) for each in chain.inputs],
        "latents": list(program.latents),
        "arithmetic": None if program.written else steps,
        "response": response
        and {
            **{each.name: getattr(response, each.name) for each in fields(response)},
            "recurrence": response.recurrence.to_json(),
            "delay": response.delay and response.delay.to_json(),
        },
        "variation": program.variation and asdict(program.variation),
    }


def how_fitted(response: str, varied: Sequence[str], overrides: Mapping[str, str]) -> str:
    """The options behind a model's fits, which an extension of the run has to repeat."""
    words = [f"--response {response}"] if response else []
    words += [f"values of {', '.join(varied)} for each condition"] if varied else []
    return "; ".join([*words, _in_words(overrides) or "no --fix, --bounds or --set"])


def variation_of(model_record: Mapping[str, Any]) -> Variation:
    """How a stored fit's values are laid out, whether or not any parameter varies."""
    if not (stored := model_record.get("variation")):
        return Variation(tuple(model_record["parameters"]))
    lists = {name: tuple(stored[name]) for name in ("declared", "varied", "conditions")}
    return Variation(**stored | lists)


def _parameters(model_record: Mapping[str, Any]) -> dict[str, Parameter]:
    return {name: Parameter(**stored) for name, stored in model_record["parameters"].items()}


def _in_words(overrides: Mapping[str, str]) -> str:
    return ", ".join(f"{name} {value}" for name, value in overrides.items())


def model_info(name: str, model_record: Mapping[str, Any]) -> ModelInfo:
    learner, *stages = model_record["parts"]
    variation, response = variation_of(model_record), model_record.get("response") or {}
    return ModelInfo(
        name,
        learner,
        tuple(stages),
        model_record["summary"],
        model_record["citation"],
        model_record["family"],
        model_record["tracks_volatility"],
        _parameters(model_record),
        _in_words(model_record["overrides"]),
        response=response.get("name", ""),
        has_delay=bool(response.get("delay")),
        response_parameters=tuple(model_record.get("hand", ())),
        varied=variation.varied,
        conditions=variation.conditions,
        # Format 1 does not say, but knew only two such models.
        uses_range=model_record.get("uses_range", learner in ("hmm", "hmm_prior")),
    )


def stored_program(
    name: str, model_record: Mapping[str, Any], task: Task, learner: Program | None = None
) -> Program:
    """The model as it was fitted. No code is read, so one that ran as written needs `learner`."""
    if learner is None:
        steps = (
            CompiledLink(Recurrence.from_json(text), *counts)
            for text, *counts in model_record["arithmetic"]
        )
        learner = Program(name, {}, model_record["latents"], task, (), tuple(steps))
    response = model_record.get("response")
    program = replace(
        learner,
        parameters=_parameters(model_record),
        inputs=tuple(Input(**each) for each in model_record.get("inputs", ())),
        response=response and _stored_response(response),
    )
    return program.varying(variation_of(model_record) if model_record.get("variation") else None)


def _stored_response(record: Mapping[str, Any]) -> CompiledResponse:
    traced = [name for name in ("recurrence", "delay") if record.get(name)]
    return CompiledResponse(
        **{**record, **{key: Recurrence.from_json(record[key]) for key in traced}}
    )


def why_outdated(
    model_record: Mapping[str, Any], links: Mapping[str, str], cohort: Cohort | None
) -> str:
    """What has changed since a stored model was fitted, if anything is known to have.

    `links` are the fingerprints of the classes fitted just now, and `cohort` is the data as they
    were given just now, if they were.
    """
    if any(links.get(name, code) != code for name, code in model_record.get("links", {}).items()):
        return "a part of it has been edited"
    for file, digest in model_record.get("files", {}).items():
        if file_hash(file) not in (None, digest):
            return f"{Path(file).name} has been edited"
    if cohort and "data_key" in model_record:
        columns = [each["column"] for each in model_record["inputs"]]
        if data_key(cohort, columns, bool(model_record["response"])) != model_record["data_key"]:
            return "the columns that it reads, or the steps of the ratings, have changed"
    return ""
