"""The default method's constants."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Any, TypeAlias, get_origin

from annotated_types import Ge, MinLen
from pydantic import BeforeValidator, ConfigDict, ValidationError, ValidatorFunctionWrapHandler
from pydantic.fields import FieldInfo

from shadowprice.errors import InputError, require_choice
from shadowprice.options.option import Option
from shadowprice.options.types import Count, NonNegative, Positive, PositiveShare, Share


def _as_list(values: Any) -> Any:
    """Text such as '16,8' stands for several values, and one number for a list of one."""
    if isinstance(values, str):
        return values.split(",")
    return list(values) if isinstance(values, Iterable) else [values]


Widths: TypeAlias = Annotated[tuple[Count, ...], MinLen(1), BeforeValidator(_as_list)]
Sizes: TypeAlias = Annotated[tuple[Positive, ...], MinLen(1), BeforeValidator(_as_list)]
Whole: TypeAlias = Annotated[int, Ge(0)]


@dataclass(frozen=True)
class Hyperparameters:
    """All that shapes `bi-dfcl`, beside its ordinary options. Each run records them.

    A stage takes about its `steps`, in whole epochs, and stops early after `patience` epochs
    without a better validation score.
    """

    __pydantic_config__ = ConfigDict(
        extra="forbid", allow_inf_nan=False, revalidate_instances="always"
    )

    # The networks.
    baseline_widths: Widths = (16, 16)
    """The hidden layers of the tower that learns each outcome's level, and the propensities."""
    effect_widths: Widths = (16, 8)
    """The hidden layers of the tower that learns the offers' effects."""
    bridge_widths: Widths = (8,)
    """The Bridge's hidden layers."""
    soft_steps: Whole = 5
    """How many ramps along each continuous feature join the inputs."""
    centring: bool = False
    """Whether effects are centred by the propensities, as in the R-learner, or by equal weights."""

    # The loss.
    links: bool = True
    """Whether each outcome gets the loss that suits it. Otherwise both get squared error."""
    tail_quantile: PositiveShare = 0.9
    """Positive amounts above this quantile are compressed until calibration; 1 compresses none."""
    propensity_weight: NonNegative = 0.3
    """The weight of the propensities' cross-entropy, beside the outcomes' loss."""
    teacher_penalty: NonNegative = 0.03
    """The weight of the Teacher's sparsity penalty, before it is divided by √rows."""
    target_penalty: NonNegative = 0.008
    """The same for the Target."""
    l2_weight: NonNegative = 0.3
    """Within a penalty, the weight of L2 on the later layers, beside L1 on the first."""

    # The Teacher's stage, on the experiment.
    teacher_steps: Count = 300
    teacher_least_epochs: Count = 4
    teacher_learning_rate: Positive = 0.01
    teacher_patience: Count = 3

    # The Target's warm start, on the log.
    warm_steps: Count = 600
    warm_least_epochs: Count = 2
    warm_learning_rate: Positive = 0.006
    warm_patience: Count = 3

    # The splines.
    spline_rounds: Whole = 10
    """The most rounds of looking for new terms; 0 leaves the splines out."""
    term_price: NonNegative = 4.5
    """The prior log odds against a term."""
    factor_price: NonNegative = 2.0
    """What each further factor adds to those."""

    # Its fresh start, if the log misleads for some people.
    gated_steps: Count = 300
    gated_learning_rate: Positive = 0.01

    # The bi-level stage.
    bilevel_steps: Count = 150
    bilevel_learning_rate: Positive = 0.003
    bilevel_patience: Count = 1
    bridge_learning_rate: Positive = 0.015
    relative_temperature: Positive = 0.15
    """The decision loss's temperature, as a share of the scores' spread. `temperature` wins."""
    damping: Positive = 0.01
    """What is added to the Hessian's diagonal in solving for the hypergradient."""
    most_damping: Positive = 1.0
    """With the `cg` hypergradient, negative curvature doubles the damping, up to this."""
    inner_learning_rate: Positive = 0.05
    """Of the steps that the `cg` and `explicit` hypergradients look ahead."""

    # Calibration.
    corrections: Count = 12
    """The most sparse corrections."""
    correction_sweeps: Whole = 3
    """How often each correction is fitted in turn; 0 leaves them out."""
    correction_sizes: Sizes = (0.02, 0.05, 0.12, 0.3)
    """The prior standard deviations of a correction, all equally likely."""
    no_correction_odds: Positive = 0.3
    """The prior odds that a correction is zero."""
    main_trust: NonNegative = 0.8
    """The prior coefficient of the Target's scores; without a log, of the Teacher's."""
    teacher_trust: NonNegative = 0.2
    """The prior coefficient of the Teacher's scores, beside a Target."""
    spline_share: Share = 0.5
    """The share of each of those that goes to the same table's splines."""
    revenue_trust: Share = 0.5
    """For costs, the prior coefficient of calibrated revenue. The networks share the rest."""
    trust_spread: Positive = 0.4
    """The prior standard deviation of those coefficients."""
    propensity_spread: Positive = 0.03
    """The same for the log's propensities, along which a log with little overlap knows least."""
    intercept_spread: Positive = 2.0
    """The prior standard deviation of each offer's intercept."""


def explain_refusal(given: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    """Validate hyperparameters, and say in plain words what is wrong with a name or a value."""
    try:
        return validate(given)
    except ValidationError as error:
        problem = error.errors()[0]
    if not problem["loc"]:
        raise InputError("Give hyperparameters by name, such as {'soft_steps': 3}.")
    name = str(problem["loc"][0])
    require_choice("hyperparameter", name, Hyperparameters.__annotations__)
    raise InputError(
        f"The hyperparameter '{name}' cannot be '{problem['input']!s:.80}'. Give {_expected(name)}."
    )


def _expected(name: str) -> str:
    option = Option(name, FieldInfo.from_annotation(Hyperparameters.__annotations__[name]))
    if option.value_type is bool:
        return "true or false"
    if get_origin(option.annotation) is tuple:
        return f"values parted by commas, each {option.expected}"
    return option.expected
