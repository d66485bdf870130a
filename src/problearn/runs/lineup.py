"""What a run fits to each dataset: which models, by which scores, with which responses."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from problearn.compiler.fingerprint import file_fingerprints
from problearn.compiler.preparation import prepare
from problearn.compiler.program import Program
from problearn.compiler.responses.probe import refuse_if_improper
from problearn.compiler.responses.responding import responding
from problearn.compiler.variation import Variation
from problearn.data.dataset import Dataset, Task
from problearn.errors import InputError
from problearn.models.catalog import Models, as_named, find_response
from problearn.models.chain import Chain
from problearn.models.declaration import Response
from problearn.models.overrides import Overrides
from problearn.models.protocol import Protocol
from problearn.progress import Progress
from problearn.runs.contestants import Contestant

type ResponseSpec = str | Path | type[Response]
DEFAULT_RESPONSES = {"rating": "step", "choice": "softmax"}
#: The fits that a model can have on a dataset. "shared" is the likelihood fit that shows what
#: --vary gains: its conditions share the parameters that were named.
MSE, LIKELIHOOD, SHARED = "mse", "likelihood", "shared"


@dataclass(frozen=True)
class Planned:
    """One way in which a model is fitted, and what the run remembers of it besides its fits.

    Attributes
    ----------
    learner
        The learner and its stages, without a response or conditions.
    files
        A hash of each of the user's files that holds some of its code.
    """

    role: str
    chain: Chain
    contestant: Contestant
    learner: Program
    files: dict[str, str]


def response_parameters_of(chain: Chain) -> list[str]:
    """The parameters of the stages and the response, which turn a belief into what is reported."""
    return list(chain.parameters)[len(chain.links[0].parameters) :]


def _response_kind(dataset: Dataset) -> str:
    """The kind of response that can score it."""
    return "choice" if dataset.has_choices else "rating"


class Lineup:
    """The models that were named. Each is compiled once for each task."""

    def __init__(
        self,
        models: Models,
        protocol: str | Protocol,
        *,
        score: str | None = None,
        response: ResponseSpec | None = None,
        vary: str | Sequence[str] = (),
        overrides: Overrides | None = None,
        progress: Progress = Progress(),
    ) -> None:
        listed = vary.split(",") if isinstance(vary, str) else vary
        self._vary = [name.strip() for name in listed if name.strip()]
        self._named, self._progress = as_named(models, protocol), progress
        self._response = None if response is None else find_response(response)
        self._overrides = overrides or Overrides()
        asked = self._vary or response or any(chain.response for chain in self._named)
        if score not in (None, "both", LIKELIHOOD, MSE):
            raise InputError(f"--score cannot be {score!r}. Use both, likelihood or mse.")
        if score == MSE and (self._vary or response):
            raise InputError(
                "--response and --vary belong to the likelihood, which --score mse leaves out. "
                "Use --score both."
            )
        self._score, self._as_published = score, protocol == "published" and not asked
        self._chains: dict[tuple[str, str], list[Chain]] = {}
        self._learners: dict[tuple[str, Task], Contestant] = {}
        self._plans: dict[Dataset, list[Planned]] = {}
        #: For a model whose compiled code proved unlike its Python, what showed that.
        self._as_written: dict[str, str] = {}

    @property
    def names(self) -> list[str]:
        return [chain.name for chain in self._named]

    @property
    def inputs(self) -> list[str]:
        """The columns that the models and the response read."""
        chains = self._named
        if self._response:
            chains = [chain.responding(self._response) for chain in chains]
        return list(dict.fromkeys(each.column for chain in chains for each in chain.inputs))

    def settle(self, datasets: Sequence[Dataset]) -> None:
        """Decide the scores and responses for these data, and refuse options that fit none."""
        self._plans = {}
        kinds = {_response_kind(dataset): dataset for dataset in datasets}
        if self._response and self._response.kind not in kinds:
            raise self._wrong_kind(self._response, datasets[0])
        declared = {
            (kind, role): [self._for(role, chain, dataset) for chain in self._named]
            for kind, dataset in kinds.items()
            for role in self._scores(dataset)
        }
        changed = iter(self._overrides.apply([each for own in declared.values() for each in own]))
        self._chains = {key: [next(changed) for _ in own] for key, own in declared.items()}
        chains = [chain for own in self._chains.values() for chain in own if chain.response]
        for key in self._vary:
            if not any(_named_by(chain, [key]) for chain in chains):
                raise InputError(
                    f"--vary names {key!r}, which is not a free parameter of "
                    f"{', '.join(self.names)}. `problearn models` lists them."
                )

    def _scores(self, dataset: Dataset) -> list[str]:
        if dataset.has_choices and self._score == MSE:
            raise InputError(
                f"{dataset.name} holds choices, and least squares needs ratings. Leave out --score."
            )
        if dataset.has_choices:
            return [LIKELIHOOD]
        score = self._score or (MSE if self._as_published else "both")
        return [LIKELIHOOD, MSE] if score == "both" else [score]

    def _for(self, role: str, chain: Chain, dataset: Dataset) -> Chain:
        if role == MSE:
            return chain.without_response()
        kind, given = _response_kind(dataset), self._response
        default = given if given and given.kind == kind else find_response(DEFAULT_RESPONSES[kind])
        chain = chain.responding(default)
        response = chain.links[-1].declaration
        assert issubclass(response, Response)
        if response.kind != kind:
            raise self._wrong_kind(response, dataset)
        return chain

    @staticmethod
    def _wrong_kind(response: type[Response], dataset: Dataset) -> InputError:
        kind = _response_kind(dataset)
        return InputError(
            f"The response {response.name} is for {response.kind}s, and {dataset.name} holds "
            f'{kind}s. Use {DEFAULT_RESPONSES[kind]}, or a response with kind = "{kind}".'
        )

    def run_as_written(self, name: str, reason: str) -> None:
        """From now on, leave this model's own code uncompiled."""
        self._as_written[name], self._plans = reason, {}
        self._learners = {key: each for key, each in self._learners.items() if key[0] != name}

    def on(self, dataset: Dataset) -> list[Planned]:
        """Every fit that the dataset gets."""
        if dataset not in self._plans:
            self._plans[dataset] = self._plan(dataset)
        return self._plans[dataset]

    def _plan(self, dataset: Dataset) -> list[Planned]:
        wanted = [
            (role, chain)
            for (kind, role), chains in self._chains.items()
            if kind == _response_kind(dataset)
            for chain in chains
        ]
        planned: list[Planned] = []
        for done, (role, chain) in enumerate(wanted, 1):
            planned += self._planned(role, chain, dataset)
            self._progress.update("Compiling", done, len(wanted))
        return planned

    def _planned(self, role: str, chain: Chain, dataset: Dataset) -> list[Planned]:
        key = chain.name, dataset.task
        if key not in self._learners:
            reason = self._as_written.get(chain.name, "")
            program = prepare(chain.without_response(), dataset.task, reason)
            self._learners[key] = Contestant.admit(program, dataset, self._progress)
        learner, files = self._learners[key], file_fingerprints(chain)
        program = responding(learner.program, chain)
        reporting = {*response_parameters_of(chain)}
        if chain.response and (not chain.response.built_in or chain.overrides.keys() & reporting):
            refuse_if_improper(program, dataset)
        programs = {role: program}
        if role == LIKELIHOOD and self._vary:
            # Responding is always free to differ, lest that be taken for a difference in learning.
            named = _named_by(chain, self._vary)
            programs[role] = _varying(program, chain, dataset, reporting | named)
            if named:
                programs[SHARED] = _varying(program, chain, dataset, reporting - named)
        return [
            Planned(own_role, chain, learner.extended(own), learner.program, files)
            for own_role, own in programs.items()
        ]


def _varying(program: Program, chain: Chain, dataset: Dataset, names: set[str]) -> Program:
    """The program with a value for each condition of those of these parameters that are free."""
    varied = [name for name, each in chain.parameters.items() if each.free and name in names]
    return program.varying(Variation.on(dataset, chain.parameters, varied))


def _named_by(chain: Chain, keys: Sequence[str]) -> set[str]:
    """The chain's free parameters that these keys name, with or without a model in front."""
    owners = ("", *(f"{part}." for part in (chain.name, *chain.parts)))
    return {
        name
        for name, each in chain.parameters.items()
        if each.free and any(owner + name in keys for owner in owners)
    }
