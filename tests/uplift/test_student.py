"""The one network that is served, against the folds that it stands in for, and the truth."""

import copy

import numpy as np
import pytest
import torch

import shadowprice
from benchmarks.truth import regret
from benchmarks.worlds import ROLES, draw_world
from shadowprice.data.io.reading import read_table
from shadowprice.uplift.student import Student

AUDIENCE = draw_world("doses", 4, "audience", 5_000)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    path = tmp_path_factory.mktemp("student") / "run"
    shadowprice.train(
        draw_world("doses", 4, "experiment", 4_000).table, **ROLES.keywords(), out=path
    )
    return shadowprice.load(path)


def test_it_plans_as_well_as_the_folds_do_and_also_for_unlike_people(run):
    features = run.encoder.encode(read_table(AUDIENCE.table))[0]
    folds = copy.deepcopy(run.model)
    folds.student = Student()
    assert run.model.student.is_served
    ours, theirs = (x.predict(features) for x in (run.model, folds))
    lost = [regret(x.revenue.numpy(), x.cost.numpy(), AUDIENCE) for x in (ours, theirs)]
    assert lost[0] == pytest.approx(lost[1], abs=0.004)
    features[:, run.encoder.continuous] += 1
    ours, theirs = (x.predict(features).extra_revenue for x in (run.model, folds))
    assert (ours - theirs).std() < 0.1 * theirs.std()


def test_folds_that_it_cannot_imitate_are_served_themselves(run):
    model, features = copy.deepcopy(run.model), run.evidence.features.float().numpy()
    forward = model.forward
    model.forward = lambda x: forward(x) * (2 + (20 * x[:, -1]).sin())
    model.distil(features)
    assert not model.student.is_served
    with torch.no_grad():
        expected = model(torch.tensor(features)).mean(0)
        np.testing.assert_allclose(model.average(torch.tensor(features)), expected)
