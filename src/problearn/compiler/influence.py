"""What a model's estimates depend on."""

from problearn.compiler.fairness import first_difference
from problearn.compiler.inspection.references import code_objects, own_functions
from problearn.compiler.preparation import probe_outcomes, probe_values
from problearn.compiler.program import Program
from problearn.models.chain import Chain


def inert_parameters(program: Program) -> list[str]:
    """The free parameters of a learner and its stages whose change alters no estimate."""
    outcomes = probe_outcomes(60)
    values, inert = probe_values(program.parameters, 8), []
    original = program.session(outcomes, values)
    for index, (name, parameter) in enumerate(program.parameters.items()):
        changed = values.copy()
        changed[index] = parameter.from_unit((parameter.to_unit(values[index]) + 0.5) % 1)
        if parameter.free and not first_difference(original, program.session(outcomes, changed)):
            inert.append(name)
    return inert


def reads_the_range(chain: Chain) -> bool:
    """Whether any link's code asks the task for the range of the hidden probability."""
    functions = (each for link in chain.links for each in own_functions(link.declaration))
    names = [
        {name for code in code_objects(each.__code__) for name in code.co_names}
        for each in functions
    ]
    return any("task" in own and own & {"low", "high"} for own in names)
