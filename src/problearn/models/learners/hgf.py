import math

from problearn.models.declaration import Model, Parameter, Published, Setting
from problearn.models.functions import clip, logit, observed_rate, sigmoid
from problearn.models.learners._update_size import kl_of_normal


class HGF(Model):
    """The three-level hierarchical Gaussian filter, which infers the volatility of the log odds."""

    citation = "Mathys, Daunizeau, Friston & Stephan 2011; Mathys et al. 2014"
    family = "bayesian"
    tracks_volatility = True
    before = ("latent_rate", "log_odds", "outcome_variance", "predicted_variance")
    after = (
        "prediction_error",
        "observed_rate",
        "volatility",
        "volatility_variance",
        "variance",
        "weighted_error",
        "volatility_error",
        "weighted_volatility_error",
        "update_size",
    )
    published = Published(
        lagged=True,
        settings={"equations": "unchecked"},
        bounds={"nu": (1e-4, 10), "omega": (-5, 2)},
    )

    # Higher up the filter is chaotic: a fit there suits its sessions by chance, and no others.
    nu = Parameter(1e-4, 1.2, log=True, meaning="drift of the volatility", plausible=(0.05, 1))
    kappa = Parameter(0.01, 1, meaning="coupling to the volatility", plausible=(0.3, 1))
    omega = Parameter(-12, 2, meaning="tonic log volatility", plausible=(-5, -2))
    equations = Setting(
        "enhanced",
        "classic is invalid once a precision is not positive; unchecked is classic, carrying on",
        ("enhanced", "classic", "unchecked"),
    )
    fixed_volatility = Setting(False, "hold the third level at its starting mean")

    def start(self) -> None:
        self.estimate = self.first_belief
        self.mean, self.variance = logit(self.first_belief), 0.1
        self.volatility, self.volatility_variance = 1.0, 1.0
        self.drift = self.drift_at(self.volatility)

    def drift_at(self, volatility: float) -> float:
        """The variance that one trial adds to the log odds; capped so that it stays finite."""
        return math.exp(min(self.kappa * volatility + self.omega, 700.0))

    def update(self, outcome: int) -> float:
        enhanced = self.equations == "enhanced"
        predicted = clip(self.estimate, 1e-3, 1 - 1e-3) if enhanced else self.estimate
        spread = self.variance + self.drift
        self.log_odds = self.mean
        self.latent_rate = spread / (1 + spread * predicted * (1 - predicted))
        self.prediction_error = outcome - predicted
        step = self.latent_rate * self.prediction_error
        self.observed_rate = observed_rate(self.mean, self.latent_rate, outcome, enhanced * 1e-3)

        if not self.fixed_volatility:
            self.update_volatility(self.latent_rate + step**2)
        self.variance = self.latent_rate
        self.export(predicted, spread, step)
        self.mean += step
        self.estimate = sigmoid(self.mean)
        if self.equations == "classic" and not 0 < self.volatility_variance < math.inf:
            self.mean = self.estimate = math.nan
        return self.estimate

    def export(self, predicted: float, spread: float, step: float) -> None:
        """The variances and precision-weighted errors that serve as regressors."""
        self.outcome_variance, self.predicted_variance = predicted * (1 - predicted), spread
        self.weighted_error = step
        self.volatility_error = (self.variance + step * step) / spread - 1
        self.weighted_volatility_error = self.volatility_variance / spread * self.volatility_error
        self.update_size = kl_of_normal(self.variance / spread, step / spread * step)

    def update_volatility(self, movement: float) -> None:
        prior_variance = self.volatility_variance + self.nu
        slope, curvature = self.derivatives(movement)
        if self.equations == "enhanced":
            self.volatility += slope * prior_variance
            self.drift = self.drift_at(self.volatility)
            curvature = max(self.derivatives(movement)[1], 0.0)
            self.volatility_variance = prior_variance / (1 + prior_variance * curvature)
        else:
            self.volatility_variance = prior_variance / (1 + prior_variance * curvature)
            self.volatility += slope * self.volatility_variance
            self.drift = self.drift_at(self.volatility)

    def derivatives(self, movement: float) -> tuple[float, float]:
        """The slope and curvature of the evidence about the volatility, at the current drift."""
        precision = 1 / (self.variance + self.drift)
        share, surprise = self.drift * precision, movement * precision - 1
        slope = self.kappa / 2 * share * surprise
        return slope, self.kappa**2 / 2 * share * (share + (2 * share - 1) * surprise)
