"""The one training loop."""

import copy
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Generic, TypeVar

import torch
from torch import Tensor, nn
from torch.optim.swa_utils import get_swa_multi_avg_fn

from shadowprice.errors import InputError
from shadowprice.progress import Progress, Reporter
from shadowprice.training import data_parallel
from shadowprice.training.adam import Adam
from shadowprice.training.checkpoint import Checkpoint
from shadowprice.training.device import describe, random_state, set_random_state
from shadowprice.training.graphs import own_stream, replayed
from shadowprice.training.loss_terms import LossTerms, TermTotals
from shadowprice.training.schedule import Schedule
from shadowprice.training.stopping import BestWeights

Model = TypeVar("Model", bound=nn.Module)

_WARM_UP_STEPS = 20
_LEAST_STEPS_BETWEEN_PAUSES, _PAUSES_AN_EPOCH = 20, 4
_SECONDS_BETWEEN_REPORTS = 0.2
# (averages, weights, n) moves each average 1 / (n + 1) of the way, in one kernel on a GPU.
_update_averages = get_swa_multi_avg_fn()


@dataclass(frozen=True)
class UpperLevel:
    """What a method does beside its model's steps.

    `step` comes first on `every` so many batches. `pause` gets the number of steps taken and the
    latest loss, and alone may wait for the device. A checkpoint keeps `state` and `notes`.
    """

    state: Sequence[Tensor] = ()
    step: Callable[[Tensor], None] | None = None
    every: int = 1
    pause: Callable[[int, Tensor], None] | None = None
    notes: list[Any] = field(default_factory=list)


@dataclass(frozen=True)
class Task(Generic[Model]):
    """`loss` takes a batch of row numbers, and returns the same named terms at every step.

    It must suit `replayed`. `validate` takes a copy of the model, and returns one number for each
    member, lower being better. With `may_stay`, a member that no epoch improves stays as it was.
    """

    stage: str
    model: Model
    loss: Callable[[Tensor], LossTerms]
    validate: Callable[[Model], Tensor]
    n_rows: int
    schedule: Schedule
    upper: UpperLevel = field(default_factory=UpperLevel)
    may_stay: bool = False


@dataclass
class Trace:
    """A stage's record. Each epoch has `loss`, `validation`, and `loss_<name>` for each term."""

    n_rows: int
    rows_seen: int = 0
    seconds: float = 0.0
    steps: int = 0
    epochs: list[dict[str, float]] = field(default_factory=list)


Traces = dict[str, Trace]


def history_of(traces: Traces) -> list[dict[str, float | str]]:
    """One row for each epoch of each stage."""
    return [{"stage": stage, **epoch} for stage, trace in traces.items() for epoch in trace.epochs]


def fit(task: Task[Model], report: Reporter, checkpoint: Checkpoint | None = None) -> Trace:
    """Train every member of the model, and leave each at its own best epoch."""
    return _Loop(task, report, checkpoint or Checkpoint()).run()


class _Loop(Generic[Model]):
    def __init__(self, task: Task[Model], report: Reporter, checkpoint: Checkpoint) -> None:
        self._task, self._report, self._checkpoint = task, report, checkpoint
        self._averaged = copy.deepcopy(task.model)
        self._live, self._smooth = _trainable(task.model), _trainable(self._averaged)
        self._device = self._live[0].device
        self._optimiser = Adam(self._live)
        self._best = BestWeights(self._smooth, task.schedule.patience)
        self._rate = self._live[0].new_zeros(())
        self._last_loss = self._live[0].new_zeros(())
        self._totals = TermTotals({}, self._device)
        self._n_batches = task.schedule.batches(task.n_rows)
        self._trace = Trace(task.n_rows)
        self._reported = -math.inf
        self._random_states = torch.stack([random_state(self._device)] * 2)
        self._state = [
            *self._live,
            *self._smooth,
            *self._optimiser.state,
            *self._best.state,
            *task.upper.state,
            self._last_loss,
            self._random_states,
        ]
        if facts := checkpoint.restore(task.stage, self._state):
            self._trace = Trace(**facts["trace"])
            self._totals = TermTotals(facts["totals"], self._device)
            task.upper.notes[:] = facts["notes"]
        elif task.may_stay:
            self._best.update(self._validate())
        self._started = time.perf_counter() - self._trace.seconds
        self._lower_step = replayed(self._step)
        self._upper_step = replayed(task.upper.step) if task.upper.step else None

    def run(self) -> Trace:
        trace, schedule = self._trace, self._task.schedule
        # The states are those at the epoch's start, which deals its batches, and now.
        before_dealing, now = self._random_states
        with own_stream(self._device):
            while len(trace.epochs) < schedule.epochs and not self._best.have_all_stopped:
                n_done = trace.steps - len(trace.epochs) * self._n_batches
                set_random_state(self._device, before_dealing)
                batches = data_parallel.own_share(schedule.deal(trace.n_rows, self._device))
                if n_done:
                    set_random_state(self._device, now)
                for rows in batches[n_done:]:
                    self._train_on(rows)
                self._end_epoch()
                before_dealing.copy_(random_state(self._device))
        self._report_and_save(has_ended=True)
        with torch.no_grad():
            for values, best in zip(self._live, self._best.weights, strict=True):
                values.copy_(best)
        return trace

    def _train_on(self, rows: Tensor) -> None:
        schedule, upper = self._task.schedule, self._task.upper
        done = self._trace.steps
        between_pauses = max(_LEAST_STEPS_BETWEEN_PAUSES, self._n_batches // _PAUSES_AN_EPOCH)
        if upper.pause and done % between_pauses == 0:
            upper.pause(done, self._last_loss)
        if self._upper_step and done % upper.every == 0:
            self._upper_step(rows)
        self._trace.steps = step = done + 1
        self._rate.fill_(schedule.learning_rate * min(1, step / _WARM_UP_STEPS))
        self._lower_step(rows)
        _update_averages(self._smooth, self._live, min(schedule.memory - 1, step / 4))
        if time.perf_counter() > self._reported + _SECONDS_BETWEEN_REPORTS:
            self._report_and_save()

    def _step(self, rows: Tensor) -> None:
        terms = self._task.loss(rows)
        losses = torch.stack(list(terms.values()))
        self._optimiser.step(losses.sum(), self._rate)
        means = losses.detach().mean(1)
        self._totals.add(list(terms), means)
        self._last_loss.copy_(means.sum())

    @torch.no_grad()
    def _validate(self) -> Tensor:
        return data_parallel.averaged([self._task.validate(self._averaged)])[0]

    @torch.no_grad()
    def _end_epoch(self) -> None:
        score = self._validate()
        terms = self._totals.end_epoch(self._n_batches)
        loss, validation = sum(terms.values()), float(score.mean())
        if not math.isfinite(loss + validation):
            raise diverged(self._task.stage)
        epochs = self._trace.epochs
        by_term = {f"loss_{name}": value for name, value in terms.items()}
        epochs.append({"epoch": len(epochs) + 1, "loss": loss, "validation": validation, **by_term})
        self._trace.rows_seen += self._trace.n_rows
        self._best.update(score)

    def _report_and_save(self, has_ended: bool = False) -> None:
        trace, task = self._trace, self._task
        self._reported = time.perf_counter()
        trace.seconds = self._reported - self._started
        if has_ended or self._checkpoint.is_due:
            self._random_states[1] = random_state(self._device)
            facts = {
                "trace": asdict(trace),
                "notes": [*task.upper.notes],
                "totals": self._totals.read(),
            }
            self._checkpoint.record(task.stage, self._state, facts)
        passes = trace.steps / self._n_batches
        share = 1 if has_ended else passes / task.schedule.epochs
        speed = passes * trace.n_rows / trace.seconds
        self._report(Progress(task.stage, share, speed, describe(self._device)))


def diverged(stage: str) -> InputError:
    return InputError(f"Training diverged in '{stage}'. Check the outcomes for wild values.")


def _trainable(model: nn.Module) -> list[Tensor]:
    return [parameter for parameter in model.parameters() if parameter.requires_grad]
