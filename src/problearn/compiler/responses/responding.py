"""Compiling a chain that ends in a response."""

from dataclasses import replace

from problearn.compiler.graph.recurrence import Recurrence
from problearn.compiler.graph.symbols import Graph, NotCompilable
from problearn.compiler.preparation import compile_link
from problearn.compiler.program import Program
from problearn.compiler.responses.compiled_response import CompiledResponse
from problearn.data.dataset import Task
from problearn.errors import ModelError
from problearn.models.chain import Chain, Link
from problearn.models.declaration import Response
from problearn.models.error_messages import explain


def compile_response(link: Link, task: Task, inputs: int) -> CompiledResponse:
    """The response, which reads so many columns of the data, as a recurrence."""
    declaration = link.declaration
    assert issubclass(declaration, Response)
    try:
        compiled = compile_link(link, task)
        delay = (
            None if declaration.total_delay is Response.total_delay else _traced_delay(link, task)
        )
    except NotCompilable as reason:
        raise ModelError(
            f"The response {declaration.name} cannot be compiled, because {reason}. A response has "
            "too many parameters to be fitted as plain Python, so rewrite that part."
        ) from None
    return CompiledResponse(
        declaration.name, compiled.recurrence, compiled.parameters, inputs, declaration.kind, delay
    )


def _traced_delay(link: Link, task: Task) -> Recurrence:
    graph = Graph()
    parameters = [graph.add("parameter", place) for place in range(len(link.parameters))]
    try:
        delay = graph.symbol(link.create(parameters, task).total_delay())
    except Exception as error:
        rule = "total_delay() must be arithmetic on its parameters, with no if, min or max"
        raise NotCompilable(f"{rule} ({explain(error)})") from None
    return Recurrence.of(graph, (), (), [delay])


def responding(learner: Program, chain: Chain) -> Program:
    """The program of the chain's learner and stages, with the chain's response if it has one."""
    if not chain.response:
        return learner
    compiled = compile_response(
        chain.response, learner.task, len(chain.inputs) - len(learner.inputs)
    )
    return replace(
        learner,
        parameters=chain.parameters,
        inputs=chain.inputs,
        response=compiled,
        built_in=learner.built_in and chain.response.built_in,
    )
