"""One declaration gives an option its keyword, its flag, its place in a job and its input."""

import inspect
from pathlib import Path
from typing import Annotated

import numpy as np
import pytest
from click.testing import CliRunner
from pydantic import Field
from streamlit.testing.v1 import AppTest

from docs import write_options
from shadowprice import InputError
from shadowprice.api.keywords import verb
from shadowprice.cli.flags import command_of
from shadowprice.jobs.requests import arguments_of, request_of
from shadowprice.options.option import Hint
from shadowprice.options.planning import PlanTerms
from shadowprice.options.roles import ColumnRoles
from shadowprice.options.training import TrainingSettings, TrainOptions
from shadowprice.options.types import Column, Share

ROLES = {"treatment": "offer", "control": "none", "revenue": "sales", "cost": "cost"}


class NewOptions(TrainOptions):
    dropout: Annotated[Share, Hint(is_percent=True)] = Field(
        default=0.1, description="Units left out."
    )
    region: Annotated[Column | None, Hint(guess="area")] = Field(default=None, description="Where.")


def test_a_new_option_is_a_typed_and_explained_keyword():
    @verb(NewOptions)
    def train(options: NewOptions) -> float:
        """Train.

        Returns
        -------
        float
        """
        return options.dropout

    parameter = inspect.signature(train).parameters["dropout"]
    assert (parameter.annotation, parameter.default) == (float, 0.1)
    assert "dropout : float, default 0.1\n    Units left out. Give a share" in train.__doc__
    assert train("rct.csv", **ROLES, dropout=0.3) == 0.3
    with pytest.raises(InputError, match=r"--dropout is 3\. Give a share from 0 to 1"):
        train("rct.csv", **ROLES, dropout=3)
    with pytest.raises(TypeError, match="treatmnt"):
        train("rct.csv", treatmnt="offer")


def test_a_new_option_is_a_flag():
    seen = []
    command = command_of(NewOptions)(lambda options, as_json: seen.append(options))
    flags = [f"--{name}={value}" for name, value in ROLES.items()]
    CliRunner().invoke(command, ["--rct=rct.csv", *flags, "--dropout=0.3"], catch_exceptions=False)
    assert seen == [NewOptions(rct=("rct.csv",), **ROLES, dropout=0.3)]
    assert "Units left out." in CliRunner().invoke(command, ["--help"]).output


def test_a_new_option_reaches_a_job():
    options = NewOptions(rct="rct.csv", **ROLES, dropout=0.3, train_budget=[0.5])
    assert NewOptions(**arguments_of(request_of(options))) == options


def test_a_new_option_gets_an_input():
    def page():
        import streamlit as st

        from pages.widgets.option_form import OptionForm
        from shadowprice.options.training import TrainOptions
        from tests.options.test_declarations import NewOptions

        form = OptionForm(NewOptions, columns=["sales", "Area"])
        form.ask_the_rest(without=TrainOptions.declared())
        st.session_state["given"] = form.given

    app = AppTest.from_function(page, default_timeout=60).run()
    [dropout] = app.number_input
    assert (dropout.value, dropout.min, dropout.max, dropout.help) == (
        10,
        0,
        100,
        "Units left out.",
    )
    dropout.set_value(30).run()
    assert app.session_state["given"] == {"dropout": 0.3, "region": "Area"}


def test_values_come_as_a_notebook_has_them():
    roles = ColumnRoles(
        treatment=3,
        control=False,
        revenue="y",
        arm_cost={True: np.float32(2)},
        features="a, b",
        outcomes=None,
    )
    assert (roles.treatment, roles.control, roles.arm_cost) == ("3", "False", {"True": 2})
    assert (roles.features, roles.outcomes) == (("a", "b"), ())
    settings = TrainingSettings(seed=np.int64(3), train_budget=np.array([0.5, 0.2]))
    assert (settings.seed, settings.train_budget) == (3, (0.2, 0.5))
    options = TrainOptions(rct="rct.csv", **ROLES, overwrite=None, out="~/run")
    assert (options.overwrite, Path(options.out)) == (False, Path.home() / "run")
    assert PlanTerms(rules="count <= 5") == PlanTerms(rules=["COUNT<=5"])


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"seed": -1}, "--seed is -1. Give a whole number from 0 to 2,147,483,647."),
        ({"epochs": 1.5}, "--epochs is 1.5. Give a whole number, 1 or more."),
        ({"temperature": float("inf")}, "--temperature is inf. Give a number above 0."),
        ({"gate": "half"}, "--gate is 'half'. Give a share from 0 to 1."),
        ({"train_budget": [0.5, 0]}, "--train-budget is 0. Give a share above 0 and up to 1."),
        ({"reward": "big"}, "--reward is 'big'. Choose one of 'priced', 'published'."),
        ({"arm_share": {"a": 0}}, "--arm-share is 0 for 'a'. Give a number above 0."),
        (
            {"rct": {"a": [1]}},
            "--rct is of the type dict. Give a path, or a data frame that speaks Arrow.",
        ),
        ({"out": ""}, "--out is ''. Give a path."),
        ({"id": "Sales"}, "Column 'Sales' is both the revenue and the id. Pick one."),
    ],
)
def test_a_refusal_names_the_option_the_value_and_the_remedy(values, message):
    with pytest.raises(InputError) as refusal:
        TrainOptions(**{"rct": "rct.csv"} | ROLES | values)
    assert str(refusal.value) == message


def test_an_entry_varies_the_settings():
    found = TrainingSettings(seed=4).varied("ips learn-from=both budgets=0.5+0.2 cg-steps=7")
    assert found == TrainingSettings(
        method="ips", seed=4, learn_from="both", train_budget=[0.2, 0.5], cg_steps=7
    )


def test_the_manuals_reference_is_current():
    assert write_options.PAGE.read_text("utf-8") == write_options.page(), write_options.__doc__
