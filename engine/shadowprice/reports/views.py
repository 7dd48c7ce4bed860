"""Each kind of result as a notebook shows it, with the pages' own words, tables and figures."""

from collections.abc import Callable, Mapping
from functools import partial, singledispatch

import pandas as pd
import plotly.graph_objects as go

from shadowprice.allocation.evaluation.interval import Interval
from shadowprice.allocation.evaluation.policy_value import PolicyValueEstimator
from shadowprice.planning.allocation import Allocation
from shadowprice.planning.audience import Audience
from shadowprice.planning.campaign import Campaign
from shadowprice.planning.design import ExperimentDesign
from shadowprice.planning.evaluation import Evaluation, evaluate_run
from shadowprice.planning.explanation import Explanation
from shadowprice.planning.figures import PlanFigures
from shadowprice.planning.programme.sending import ProgrammeSend
from shadowprice.planning.results import Results
from shadowprice.planning.retest import Retest
from shadowprice.planning.scenarios import ScenarioComparison
from shadowprice.planning.wording import UNMEASURED, amount, counted, people
from shadowprice.reports import bidding, evaluation, league, plans, programme
from shadowprice.reports.cards import evaluation_card, plan_card
from shadowprice.reports.colours import ACCENT
from shadowprice.reports.conversion import Calibration, calibration_sentences
from shadowprice.reports.conversion_figures import reliability_figure
from shadowprice.reports.figures import intervals_figure, styled
from shadowprice.reports.first_experiment import design_sentences, power_figure
from shadowprice.reports.offline_evaluation import OfflineEvaluation
from shadowprice.reports.overlap_figures import candidates_table
from shadowprice.reports.view import View
from shadowprice.runs.bidding_run import BiddingRun
from shadowprice.runs.comparisons import Comparison
from shadowprice.runs.conversion_run import ConversionRun
from shadowprice.runs.evaluation_run import EvaluationRun
from shadowprice.runs.simulation_run import SimulationRun
from shadowprice.runs.uplift_run import UpliftRun

_EVALUATION_FIGURES = {
    "curve": evaluation.curve_figure,
    "deciles": evaluation.deciles_figure,
    "qini": evaluation.qini_figure,
}
_PLAN_FIGURES = (
    *("spend", "extra_revenue", "profit"),
    *("gain_over_untargeted", "marginal_return", "gain_from_log"),
)


@singledispatch
def view_of(result: object) -> View:
    raise NotImplementedError(type(result))


def _frame(name: str, totals: Mapping[str, Interval | None]) -> pd.DataFrame:
    rows = [(key, x.estimate, x.low, x.high) for key, x in totals.items() if x]
    frame = pd.DataFrame(rows, columns=[name, "estimate", "low", "high"])
    return frame.astype({"low": float, "high": float})


def _figures_frame(figures: PlanFigures) -> pd.DataFrame:
    return _frame("figure", {name: getattr(figures, name, None) for name in _PLAN_FIGURES})


@view_of.register
def _uplift_run(run: UpliftRun) -> View:
    record = run.record

    def offers() -> pd.DataFrame:
        """Each offer's average effect, as the experiment measures it."""
        prices = pd.DataFrame({"offer": run.labels, "price": [x.price for x in run.offers]})
        if not run.is_measured:
            return prices
        estimator = PolicyValueEstimator(run.evidence)
        effects = (estimator.measure(x).interval() for x in estimator.extra.T)
        frame = _frame("offer", dict(zip(run.labels, effects, strict=True)))
        costs = {"rows": run.evidence.counts, "mean_cost": estimator.mean(estimator.cost)}
        return frame.rename(columns={"estimate": "average_uplift"}).assign(**costs)

    def plot(name: str) -> go.Figure:
        dearest = float(run.experiment_predictions.cost.amax())
        if record.is_provisional and name == "curve":
            campaign = Campaign(run, Audience.of_experiment(run))
            return Allocation.at_budget(campaign, 2 * dearest * len(campaign)).plot()
        return evaluate_run(run, 2 * dearest).plot(name)

    alarms = sum(notice.level == "alarm" for notice in record.notices)
    title = (
        f"{'Provisional run' if record.is_provisional else 'Run'} of "
        f"{record.learner or record.settings.method}: {counted(len(run.labels) - 1, 'offer')} "
        f"for '{run.outcome.name}', from {record.sizes}"
    )
    title += f", with {counted(alarms, 'alarm')}" * bool(alarms)
    lines = [] if run.is_measured else [UNMEASURED[record.basis]]
    figures = {name: partial(plot, name) for name in _EVALUATION_FIGURES}
    return View(title, offers, figures, lines, record.notices)


@view_of.register
def _plan(plan: Allocation) -> View:
    units = plan.units
    title = (
        f"Plan for {people(plan.rows)}: a budget of {units.budget(plan.budget)} "
        f"{units.moves(plan.extra_revenue)}; {plan.recommendation}"
    )
    mix = ", ".join(f"{label}: {count:,}" for label, count in plan.mix.items())
    lines = [plan.explanation, plan_card("", plan.against(None)).brief, f"{mix}."]
    figures = {"curve": lambda: evaluation.budget_figure(plan.budget_curve(), units, plan.budget)}
    return View(title, partial(_figures_frame, plan), figures, lines, plan.notices)


@view_of.register
def _evaluation(found: Evaluation) -> View:
    title = (
        f"Evaluation: a budget of {amount(found.budget)} per customer "
        f"{found.units.moves(found.extra_revenue)}; {found.verdict}"
    )
    figures: dict[str, Callable[[], go.Figure]] = {
        name: partial(draw, found) for name, draw in _EVALUATION_FIGURES.items()
    }
    if not isinstance(found, Retest):
        lines = [found.explanation]
        return View(title, partial(_figures_frame, found), figures, lines, found.notices)

    def frame() -> pd.DataFrame:
        gains = {f"gain of {name}": x.gain for name, x in found.challengers.items()}
        promised = {name: total.estimate for name, total in vars(found.promised).items()}
        whole = pd.concat([_figures_frame(found), _frame("figure", gains)], ignore_index=True)
        return whole.assign(promised=whole["figure"].map(promised))

    challenges = [x.explanation for x in found.challengers.values()]
    lines = [found.conclusion, found.explanation, *challenges]
    table = partial(evaluation.promise_table, found)
    return View(f"{title}; {found.standing}", frame, figures, lines, found.notices, table)


@view_of.register
def _explanation(found: Explanation) -> View:
    returns = {
        x.name: x.measured_return or Interval(x.extra_revenue / (x.spend or 1))
        for x in found.segments
    }

    def frame() -> pd.DataFrame:
        names = "spend", "extra_revenue"
        own = {f"predicted_{name}": [getattr(x, name) for x in found.segments] for name in names}
        return _frame("segment", returns).rename(columns={"estimate": "return"}).assign(**own)

    lines = [f"If {rule}: {offers}." for rule, _, offers in plans.tree_table(found).to_numpy()]
    figures = {"returns": partial(intervals_figure, returns, "Return for each unit spent")}
    return View(f"Explanation of a plan, by '{found.by}'", frame, figures, lines)


@view_of.register
def _design(found: ExperimentDesign) -> View:
    title = f"Experiment on {people(found.rows)}, which detects {amount(found.detects)}"
    frame = partial(pd.DataFrame, [*found.mix.items()], columns=["offer", "people"])
    figures = {"power": partial(power_figure, found)}
    return View(title, frame, figures, design_sentences(found), found.notices)


@view_of.register
def _programme(found: ProgrammeSend) -> View:
    campaigns = found.campaigns

    def frame() -> pd.DataFrame:
        totals = _frame("campaign", {name: x.extra_revenue for name, x in campaigns.items()})
        spends = [x.spend.estimate for x in campaigns.values()]
        return totals.rename(columns={"estimate": "extra_revenue"}).assign(spend=spends)

    profits = {name: x.profit for name, x in campaigns.items() if x.profit}
    lines = [*programme.period_sentences(found), *(x.text for x in found.alerts)]
    figures = {"profits": partial(intervals_figure, profits, "Profit")}
    table = partial(programme.campaigns_table, campaigns)
    return View(programme.status_sentence(found), frame, figures, lines, found.notices, table)


@view_of.register
def _comparison(found: Comparison) -> View:
    standings = found.league.standings

    def frame() -> pd.DataFrame:
        gains = _frame("method", {x.name: x.gain_over_reference for x in standings})
        own = {
            name: [getattr(x, name) for x in standings]
            for name in ("extra_revenue", "aucc", "qini")
        }
        seconds = gains["method"].map(found.training_seconds)
        return gains.rename(columns={"estimate": "gain"}).assign(**own, training_seconds=seconds)

    outcome = f"'{found.winner}' wins" if found.winner else "no clear winner"
    title = f"Comparison of {len(standings)} methods: {outcome}"
    figures = {
        "gains": partial(league.gains_figure, found),
        "curves": partial(league.curves_figure, found),
    }
    table = partial(league.league_table, found)
    return View(title, frame, figures, [found.explanation], found.notices, table)


@view_of.register
def _scenarios(found: ScenarioComparison) -> View:
    totals = {name: x.extra_revenue for name, x in found.plans.items()}

    def frame() -> pd.DataFrame:
        spends = [x.spend.estimate for x in found.plans.values()]
        return (
            _frame("plan", totals)
            .rename(columns={"estimate": "extra_revenue"})
            .assign(spend=spends)
        )

    figures = {"gains": partial(intervals_figure, totals, found.units.gain_title)}
    table = partial(plans.scenarios_table, found)
    return View(f"Comparison of {len(totals)} plans", frame, figures, (), found.notices, table)


@view_of.register
def _results(found: Results) -> View:
    promised, realised = plans.titled_results(found)

    def frame() -> pd.DataFrame:
        totals = _frame("figure", found.realised)
        return totals.assign(promised=totals["figure"].map(found.promised))

    totals = {title: total for title, total in realised.items() if total}
    figures = {"realised": partial(intervals_figure, totals, "Realised")}
    table = partial(plans.results_table, promised, realised)
    return View(f"Results for {people(len(found.table))}", frame, figures, (), found.notices, table)


@view_of.register
def _calibration(found: Calibration) -> View:
    def frame() -> pd.DataFrame:
        ratios = _frame("space", {space: x.ratio for space, x in found.items()})
        names = "predicted", "observed", "verdict"
        own = {name: [getattr(x, name) for x in found.values()] for name in names}
        return ratios.rename(columns={"estimate": "ratio"}).assign(**own)

    audits = {"The rates": found.rates}
    figures = {x: partial(reliability_figure, audits, x) for x in ("impressions", "clicks")}
    title = "Audit: " + ", ".join(f"{x.verdict} on {space}" for space, x in found.items())
    return View(title, frame, figures, calibration_sentences(found))


@view_of.register
def _conversion_run(run: ConversionRun) -> View:
    record = run.record
    title = f"Conversion run of {record.settings.method}, from {record.file.rows:,} impressions"
    figures = {x: partial(_audit_figure, run, x) for x in ("impressions", "clicks")}

    def frame() -> pd.DataFrame:
        return Calibration(run.served).to_frame() if run.has_rows else pd.DataFrame()

    return View(title, frame, figures, (), record.notices)


def _audit_figure(run: ConversionRun, space: str) -> go.Figure:
    return Calibration(run.served).plot(space)


@view_of.register
def _offline_evaluation(found: OfflineEvaluation | EvaluationRun) -> View:
    run = found.run if isinstance(found, OfflineEvaluation) else found
    decision = found if isinstance(found, OfflineEvaluation) else run.decide()
    card = evaluation_card("", decision, run.record.roles.reward)
    gains = {x.name: x.gain for x in decision.candidates}
    return View(
        f"Offline evaluation of {counted(len(gains), 'candidate')}: {card.recommendation}",
        lambda: _frame("policy", gains).rename(columns={"estimate": "gain"}),
        {"gains": partial(intervals_figure, gains, "Gain over the live policy")},
        [*card.facts.values()],
        run.record.notices,
        partial(candidates_table, decision),
    )


@view_of.register
def _bidding_run(run: BiddingRun) -> View:
    record, budgets = run.record, run.budgets

    def curve() -> go.Figure:
        line = go.Scatter(x=budgets["spend"], y=budgets["value"], line_color=ACCENT)
        return styled(go.Figure(line), "Spend", "Predicted value")

    title = f"Bidding run, from {record.file.rows:,} requests of {record.n_users:,} users"
    every = len(budgets) // 10 + 1
    return View(title, budgets.copy, {"curve": curve}, (), record.notices, lambda: budgets[::every])


@view_of.register
def _simulation_run(run: SimulationRun) -> View:
    record = run.record
    scores = record.methods
    learning = partial(bidding.learning_figure, run.tables["learning"], scores, record.optimum)
    return View(
        f"Simulated market of {record.n_users:,} users",
        lambda: pd.DataFrame({"method": name, **vars(score)} for name, score in scores.items()),
        {"learning": learning},
        [bidding.simulation_sentence(scores)],
    )
