from problearn.models.declaration import Parameter
from problearn.models.learners.reduced_bayes import ReducedBayes


class ReducedBayesWeighted(ReducedBayes):
    """The reduced Bayesian model, with less than full weight on the evidence for a change."""

    likelihood_weight = Parameter(0, 1, meaning="power on the likelihood", plausible=(0.05, 0.95))
