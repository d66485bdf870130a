from .analysis.accuracy import accuracy as accuracy
from .analysis.accuracy import calibration as calibration
from .analysis.accuracy import distortion as distortion
from .analysis.changes import crossing_offsets as crossing_offsets
from .analysis.changes import learning_rate_around_changes as learning_rate_around_changes
from .analysis.changes import update_weights as update_weights
from .analysis.claims import family_comparison as family_comparison
from .analysis.claims import hmm_advantage as hmm_advantage
from .analysis.claims import volatility_contrast as volatility_contrast
from .analysis.comparison import factorial_comparison as factorial_comparison
from .analysis.comparison import model_comparison as model_comparison
from .analysis.comparison import pairwise_tests as pairwise_tests
from .analysis.comparison import winner_lead as winner_lead
from .analysis.evidence import effective_trials as effective_trials
from .analysis.evidence import log_evidence as log_evidence
from .analysis.groups import group_parameters as group_parameters
from .analysis.groups import group_winners as group_winners
from .analysis.inputs import Unavailable as Unavailable
from .analysis.parameters import fitted_parameters as fitted_parameters
from .analysis.parameters import parameter_summary as parameter_summary
from .analysis.selection import model_selection as model_selection
from .analysis.sessions import example_sessions as example_sessions
from .analysis.sessions import session_errors as session_errors
from .report.behaviour_figures import plot_calibration as plot_calibration
from .report.behaviour_figures import plot_example_sessions as plot_example_sessions
from .report.behaviour_figures import (
    plot_learning_rate_around_changes as plot_learning_rate_around_changes,
)
from .report.behaviour_figures import plot_session_errors as plot_session_errors
from .report.behaviour_figures import plot_update_weights as plot_update_weights
from .report.comparison_figures import plot_factorial_comparison as plot_factorial_comparison
from .report.comparison_figures import plot_hmm_advantage as plot_hmm_advantage
from .report.comparison_figures import plot_model_comparison as plot_model_comparison
from .report.comparison_figures import plot_pairwise_tests as plot_pairwise_tests
from .report.methods import methods_paragraph as methods_paragraph
from .report.parameter_figures import plot_fitted_parameters as plot_fitted_parameters
from .report.run_report import write_report as write_report
from .version import __version__ as __version__
