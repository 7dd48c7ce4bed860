"""A user's own scores, or their learner's, plan as a trained run does."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from scipy.optimize import linprog
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import shadowprice
from shadowprice import InputError
from tests.helpers import is_near, said
from tests.planning.scored import (
    LABELS,
    PRICES,
    ROLES,
    alarms,
    effects,
    scored,
    true_gain,
    unscored,
)

SCORES = ["id", "uplift_big", "uplift_small"]


@pytest.fixture(scope="module")
def run():
    return shadowprice.adopt(scored(), **ROLES, arm_cost=PRICES)


def maq_gain(reward, cost, scores, budget):
    """Sverdrup et al. (2023): the scores' mean under the best fractional plan, by an LP solver."""
    n, k = reward.shape
    limits = np.vstack([cost.ravel() / n, np.kron(np.eye(n), np.ones(k))])
    plan = linprog(-reward.ravel(), limits, np.r_[budget, np.ones(n)]).x
    return plan @ scores.ravel() / n


def test_the_curve_is_that_of_maq():
    rows = scored(900)
    rows[["cost_big", "cost_small"]] = np.random.default_rng(1).uniform(0.5, 3, (900, 2)).round(3)
    run = shadowprice.adopt(rows, **ROLES)
    curve = shadowprice.evaluate(run, 0.5).budget_curve()[10::18]

    given = rows["offer"].to_numpy()[:, None] == LABELS
    guess = run.outcome.from_gain(run.evidence.guess.double().numpy())
    robust = guess + given / given.mean(0) * (rows[["sales"]].to_numpy() - guess)
    scores = robust[:, 1:] - robust[:, :1]
    reward, cost = (rows[[f"{x}_big", f"{x}_small"]].to_numpy() for x in ("uplift", "cost"))
    expected = [maq_gain(reward, cost, scores, budget) for budget in curve["budget"]]
    one_person = 2 * np.abs(scores).max() / len(rows)  # maq may give the last one a fraction.
    assert curve["extra_revenue"].to_numpy() == pytest.approx(expected, abs=one_person)


@pytest.mark.parametrize("unit", [1, 100])
@pytest.mark.parametrize("columns", [SCORES, [*SCORES, "x", "z", "w"]])
def test_a_plan_has_a_measured_interval_whatever_the_scores_unit(unit, columns):
    rows, people = scored(), scored(3_000, 1).query("x > -0.5")
    for table in (rows, people):
        table[SCORES[1:]] *= unit
    run = shadowprice.adopt(rows, **ROLES, arm_cost=PRICES)
    plan = shadowprice.allocate(run, people[columns], 2_000, value=1)
    assert is_near(plan.extra_revenue, true_gain(people, plan))
    assert plan.extra_revenue.low > 0.7 * plan.extra_revenue.estimate
    assert (plan.verdict, plan.recommendation) == ("targeting-helps", "ship")


def test_rules_are_measured_on_columns_that_the_scores_ignore():
    rows, people = scored(8_000), scored(4_000, 1)
    for table in (rows, people):
        table[SCORES[1:]] = 2 + np.random.default_rng(2).normal(0, 0.1, (len(table), 2))
    run = shadowprice.adopt(rows, **ROLES, arm_cost=PRICES)
    plan = shadowprice.allocate(run, people, 1_500, rules=["no offers where x > 0"])
    assert is_near(plan.extra_revenue, true_gain(people, plan))
    assert plan.extra_revenue.high < 1_000  # With no regard to x, it would be 1,500.


def test_scores_alone_give_the_best_plan_and_claim_nothing(result):
    people = scored(300)[SCORES].assign(cost_big=0.3, cost_small=0.1)
    people.to_csv("scores.csv", index=False)
    assert result("adopt scores.csv --control none --out mine")["offers"] == LABELS
    plan = result("allocate mine scores.csv --budget 20 --value 1 --out list.csv --report r.html")
    reward = people[SCORES[1:]].to_numpy()
    best = 300 * maq_gain(reward, np.tile([0.3, 0.1], (300, 1)), reward, 20 / 300)
    assert plan["extra_revenue"] == {
        "estimate": pytest.approx(best, rel=0.005),
        "low": None,
        "high": None,
    }
    assert plan["recommendation"] == "test-first"
    assert set(pd.read_csv("list.csv")["expected_cost"]) == {0, 0.1, 0.3}
    goal = result("allocate mine scores.csv --revenue-goal 200 --out list.csv")
    assert 200 <= goal["extra_revenue"]["estimate"] < 210


def test_lower_is_better_turns_uplifts_and_levels_alike():
    rows = scored()
    rows[["sales", *SCORES[1:]]] *= -1
    levels = {f"revenue_{x}": -20 + rows.get(f"uplift_{x}", 0) for x in LABELS}
    for table in (rows, rows.drop(columns=SCORES[1:]).assign(**levels)):
        run = shadowprice.adopt(table, **ROLES, arm_cost=PRICES, lower_is_better=True)
        plan = shadowprice.allocate(run, table, 2_000)
        assert true_gain(rows, plan) > 3_000
        assert is_near(plan.extra_revenue, true_gain(rows, plan))
        assert -25 < plan.table["expected_revenue"].mean() < -20


def test_a_saved_run_plans_alike_and_is_explained(run, tmp_path):
    run.save(tmp_path / "run")
    people = scored(500, 1)
    plans = [shadowprice.allocate(x, people, 300) for x in (run, tmp_path / "run")]
    assert plans[0].summary() == plans[1].summary()
    found = shadowprice.explain(plans[1], by="x")
    assert set(found.drivers) == set(SCORES[1:])
    assert found.segments[-1].measured_return.low > 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda x: x.assign(uplift_big=x.uplift_big.mask(x.id == 7)),
            "'uplift_big' is blank.*row 8",
        ),
        (lambda x: x.assign(uplift_big=x.uplift_big.mask(x.id == 7, np.inf)), "infinite"),
        (lambda x: x.rename(columns={"uplift_big": "uplift_large"}), "uplift_big|'big'"),
        (lambda x: x.assign(id=x.id.mask(x.id == 7, 3)), "repeats an id.*row 8"),
        (lambda x: pd.concat([x, x[:1]]), "repeats an id"),
        (lambda x: x.drop(columns=SCORES[1:]), "uplift_<label>"),
        (lambda x: x.assign(cost_big=1), "no column 'cost_small'"),
    ],
)
@pytest.mark.parametrize("roles", [ROLES, {"control": "none"}])
def test_faulty_scores_are_refused(change, message, roles):
    with pytest.raises(InputError, match=message):
        shadowprice.adopt(change(scored(300)), **roles, arm_cost=PRICES)


def test_a_wrong_control_and_an_unscored_audience_are_refused(run):
    with pytest.raises(InputError, match="'big' is not the control"):
        shadowprice.adopt(scored(50)[SCORES], control="big")
    with pytest.raises(InputError, match="lacks the run's scores, 'uplift_big'"):
        shadowprice.allocate(run, unscored(50), 10)


@pytest.mark.parametrize("has_features", [True, False])
@pytest.mark.parametrize(("word", "unit"), [("uplift", 1), ("uplift", 100), ("revenue", 1)])
@pytest.mark.parametrize("is_honest", [True, False])
def test_scores_that_saw_their_rows_get_an_alarm(has_features, word, unit, is_honest):
    rows = unscored(3_000)
    seen, features = unscored(3_000, 1) if is_honest else rows, ["x", "z", "w"]
    levels = {
        label: LGBMRegressor(verbose=-1, n_jobs=1)
        .fit(x[features], x["sales"])
        .predict(rows[features])
        for label, x in seen.groupby("offer")
    }
    if word == "uplift":
        levels = {x: unit * (levels[x] - levels["none"]) for x in PRICES}
    rows = rows.assign(**{f"{word}_{x}": y for x, y in levels.items()})
    rows = rows if has_features else rows.drop(columns=features)
    run = shadowprice.adopt(rows, **ROLES, arm_cost=PRICES)
    plan = shadowprice.allocate(run, rows, 2_000, value=1)
    assert ("fitted on these same rows" in alarms(plan)) != is_honest
    assert is_honest or (plan.verdict, plan.recommendation) == ("no-evidence", "test-first")


def test_offers_that_followed_the_scores_are_no_experiment():
    rows = scored()[[*SCORES, "offer", "sales"]]
    rows = rows[(rows["offer"] != "none") | (rows["uplift_big"] < 3)]
    assert "scores predict which offer" in alarms(shadowprice.adopt(rows, **ROLES).record)


class Effects:
    """In CausalML's style."""

    control_name = "control"

    def fit(self, X, treatment, y):
        rows = treatment == self.control_name
        self.models = [LinearRegression().fit(X[x], y[x]) for x in (rows, ~rows)]

    def predict(self, X):
        return (self.models[1].predict(X) - self.models[0].predict(X))[:, None]


def linear_dml():
    from econml.dml import LinearDML

    return LinearDML(
        model_y=LinearRegression(), model_t=LogisticRegression(), discrete_treatment=True
    )


def by_name():
    columns = make_column_transformer((OneHotEncoder(), ["city"]), ("passthrough", ["x", "z"]))
    return make_pipeline(columns, LinearRegression())


@pytest.mark.parametrize("make", [LinearRegression, Effects, linear_dml, by_name])
def test_a_learner_of_any_style_is_cross_fitted_and_never_stored(make, tmp_path):
    rows, people = (unscored(3_000, n).assign(city=["Ulm", "Bonn"] * 1_500) for n in (0, 1))
    run = shadowprice.adopt(rows, **ROLES, arm_cost=PRICES, learner=make(), out=tmp_path / "run")
    scores = shadowprice.predict(run, people)
    error = scores["revenue_big"] - scores["revenue_none"] - effects(people.x, people.z)[:, 1]
    assert error.abs().mean() < 0.5
    plans = (
        shadowprice.allocate(run, people, 900),
        shadowprice.allocate(tmp_path / "run", scores, 900),
    )
    assert plans[0].table.equals(plans[1].table)
    assert "differs" not in said(plans[0].notices + plans[1].notices)
    assert all(is_near(x.extra_revenue, true_gain(people, x)) for x in plans)
    assert {x.suffix for x in (tmp_path / "run").iterdir()} == {".json", ".parquet", ".safetensors"}
    with pytest.raises(InputError, match=r"shadowprice\.predict"):
        shadowprice.allocate(tmp_path / "run", people, 900)


def test_a_learner_that_memorises_finds_nothing_where_there_is_nothing():
    rows = unscored(strength=0)
    run = shadowprice.adopt(rows, **ROLES, arm_cost=PRICES, learner=KNeighborsRegressor(1))
    assert is_near(shadowprice.evaluate(run, 0.5).extra_revenue, 0)
    assert is_near(shadowprice.allocate(run, unscored(2_000, 1), 1_000).extra_revenue, 0)


def test_a_classifier_gives_probabilities_and_costs_are_learnt():
    rows = unscored()
    rows["sales"] = (rows["sales"] > 21).astype(int)
    rows["paid"] = rows["sales"] * rows["offer"].map(PRICES).fillna(0)
    run = shadowprice.adopt(rows, **ROLES, cost="paid", learner=LogisticRegression())
    scores = shadowprice.predict(run, unscored(500, 1))
    assert scores["revenue_big"].nunique() > 400
    assert scores["cost_big"].corr(scores["revenue_big"]) > 0.85
    assert "no effect" not in said(run.record.notices)


@pytest.mark.parametrize("is_honest", [True, False])
@pytest.mark.parametrize("strength", [0, 1])
def test_a_wide_linear_model_that_saw_its_rows_gets_an_alarm(is_honest, strength):
    rows = unscored(3_000, strength=strength).query("offer != 'small'").reset_index(drop=True)
    noise = pd.DataFrame(np.random.default_rng(1).normal(size=(len(rows), 40))).add_prefix("n")
    X, uplift = pd.concat([rows[["x", "z", "w"]], noise], axis=1), np.zeros(len(rows))
    for held in (rows.index % 5 == fold for fold in range(5)):
        for label, sign in (("big", 1), ("none", -1)):
            seen = (rows["offer"] == label) & ~(held & is_honest)
            uplift[held] += sign * LinearRegression().fit(X[seen], rows["sales"][seen]).predict(
                X[held]
            )
    run = shadowprice.adopt(pd.concat([rows, noise], axis=1).assign(uplift_big=uplift), **ROLES)
    assert bool(alarms(run.record)) != is_honest


@pytest.mark.parametrize("spoil", [np.negative, np.random.default_rng(0).permutation])
def test_scores_on_the_wrong_people_are_not_vouched_for(run, spoil):
    people = scored(2_000, 1)
    plan = shadowprice.allocate(
        run, people.assign(uplift_big=spoil(people["uplift_big"])), 900, value=1
    )
    assert "'uplift_big' no longer follows" in alarms(plan)
    assert (plan.extra_revenue.low, plan.recommendation) == (None, "test-first")


def test_columns_that_only_look_like_scores_are_never_offers():
    people = scored(100)[SCORES]
    for stray in ("uplift_big_upper", "uplift_decile"):
        with pytest.raises(InputError, match="would make an offer of"):
            shadowprice.adopt(people.assign(**{stray: 9}), control="none")
    run = shadowprice.adopt(
        people.assign(uplift_decile=9, cost_bgi=1), control="none", offer=PRICES
    )
    assert run.labels == LABELS
    assert "'uplift_decile', 'cost_bgi' is not used" in said(run.record.notices)


def test_true_is_an_offer_where_the_control_is_false():
    scores = pd.DataFrame({"revenue_false": 0.0, "revenue_true": np.linspace(-1, 1, 100)})
    run = shadowprice.adopt(scores, control=False, arm_cost={"true": 1})
    assert shadowprice.allocate(run, scores, 10).table["treatment"].value_counts().min() == 10
    with pytest.raises(InputError, match="last_year"):
        shadowprice.adopt(scores.assign(revenue_last_year=1.0), control=False)


def test_an_experiments_cost_column_is_its_cost():
    rows = scored()
    run = shadowprice.adopt(rows.assign(cost=rows["offer"].map(PRICES).fillna(0)), **ROLES)
    assert [x.price for x in run.offers] == [0, 3, 1]


def test_scenarios_on_scores_alone_are_compared_by_their_predictions(tmp_path):
    people = scored(300)[SCORES].assign(today="small")
    run = shadowprice.adopt(people, control="none", arm_cost=PRICES)
    plan = shadowprice.allocate(run, people, 300)
    shadowprice.save_scenario(plan, tmp_path / "a.json", current="today")
    found = shadowprice.compare_scenarios(run, people, [tmp_path / "a.json"], current="today")
    expected = plan.extra_revenue.estimate - people["uplift_small"].sum()
    assert vars(found.plans["a"].revenue_change) == {
        "estimate": pytest.approx(expected),
        "low": None,
        "high": None,
    }
