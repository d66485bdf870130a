"""What a run's manifest says of a model, so that its results can be read without its code."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from problearn.compiler.fingerprint import link_fingerprints
from problearn.compiler.graph.recurrence import Recurrence
from problearn.compiler.program import Program, Step
from problearn.data.dataset import Task
from problearn.models.chain import Chain
from problearn.models.parameter import Parameter
from problearn.runs.contestants import Entry
from problearn.runs.results import ModelInfo


def describe(chain: Chain, entry: Entry) -> dict[str, Any]:
    """What the manifest says of a model on one dataset."""
    program, notes = entry.program, list(entry.contestant.notes)
    if chain.overrides:
        notes.append(f"{chain.name} differs from its declaration: {_in_words(chain.overrides)}.")
    learner = chain.links[0].declaration
    citations = (link.declaration.citation for link in chain.links)
    return {
        "key": entry.key,
        "sha256": entry.contestant.code,
        "links": link_fingerprints(chain),
        "notes": notes,
        "parts": list(chain.parts),
        "summary": chain.links[0].summary,
        "citation": "; ".join(dict.fromkeys(filter(None, citations))),
        "family": learner.family,
        "tracks_volatility": learner.tracks_volatility,
        "parameters": {name: asdict(each) for name, each in chain.parameters.items()},
        "overrides": dict(chain.overrides),
        "settings": [dict(link.settings) for link in chain.links],
        "latents": list(program.latents),
        "arithmetic": None
        if program.written
        else [[step.recurrence.to_json(), step.parameters] for step in program.compiled],
    }


def _parameters(entry: Mapping[str, Any]) -> dict[str, Parameter]:
    return {name: Parameter(**fields) for name, fields in entry["parameters"].items()}


def _in_words(overrides: Mapping[str, str]) -> str:
    return ", ".join(f"{name} {value}" for name, value in overrides.items())


def model_info(name: str, entry: Mapping[str, Any]) -> ModelInfo:
    learner, *stages = entry["parts"]
    return ModelInfo(
        name,
        learner,
        tuple(stages),
        entry["summary"],
        entry["citation"],
        entry["family"],
        entry["tracks_volatility"],
        _parameters(entry),
        _in_words(entry["overrides"]),
    )


def stored_program(name: str, entry: Mapping[str, Any], task: Task) -> Program | None:
    """The model as it was fitted, if all of it was compiled. No code is read."""
    if entry["arithmetic"] is None:
        return None
    steps = tuple(Step(Recurrence.from_json(text), count) for text, count in entry["arithmetic"])
    return Program(name, _parameters(entry), entry["latents"], task, (), steps)


def outdated(stored: Mapping[str, Any], fresh: Mapping[str, Any]) -> list[str]:
    """The stored models that were fitted with another version of a fresh model's link."""
    links = {key: code for entry in fresh.values() for key, code in entry["links"].items()}
    return [
        name
        for name, entry in stored.items()
        if name not in fresh
        and any(links.get(key, code) != code for key, code in entry.get("links", {}).items())
    ]
