"""Columns that predict the offer: settle what each is where the data can, and otherwise ask."""

from dataclasses import dataclass
from itertools import chain, combinations

import numpy as np

from shadowprice.data.design import AS_A_LOG, Answer, Question
from shadowprice.data.randomisation.balance import Assignment, Imbalance
from shadowprice.data.randomisation.clusters import share_one_offer
from shadowprice.data.randomisation.timing import Aftermath
from shadowprice.data.randomisation.variables import Variable, first_rows

# Over all columns, and over all pairs, so that about one clean experiment in 200 is questioned.
QUESTION_LEVEL, _PAIR_LEVEL = 0.005, 0.001
_LIKENESS_SHARE = 0.1
_LIKE_CORRELATION = 0.7
_MOST_QUESTIONS, _MOST_PAIRED = 3, 20
_NO_EXPERIMENT = (
    "If the offers followed a rule, and not a lottery, this is no experiment, and no effect can be "
    f"measured from it. {AS_A_LOG}"
)
_TOO_COARSE = (
    "If the probabilities were set by it, they vary within its strata: give them (--propensity), "
    "or name a column of the tiers that were used (--strata)."
)


@dataclass(frozen=True)
class Verdicts:
    """`late` says what shows that each of these columns was recorded after the offer."""

    late: dict[str, str]
    balance: dict[str, float]
    questions: list[Question]


@dataclass(frozen=True)
class Predictors:
    """`stratified` are the columns whose strata are in use. Stated probabilities allow none."""

    assignment: Assignment
    aftermath: Aftermath
    stratified: set[str]
    has_stated_probabilities: bool

    def test(self, variables: list[Variable], orders: list[Variable]) -> Verdicts:
        """`orders` are no features, but the offers may follow them: the id, and the send date."""
        level = QUESTION_LEVEL / max(len(variables) + len(orders), 1)
        late, balance = {}, {}
        doubted: list[tuple[Variable, Imbalance]] = []
        for variable in (*variables, *orders):
            is_order = any(variable is x for x in orders)
            found = Imbalance(self.assignment.likeness_p_value(variable) / _LIKENESS_SHARE, 0)
            if is_order or variable.describes_people:
                direct = self.assignment.imbalance(variable)
                found = found if found.p_value < level <= direct.p_value else direct
            if not is_order and variable.describes_people:
                if why := self.aftermath.why_later(variable, found.p_value, found.p_value < level):
                    late[variable.name] = why
                    continue
                balance[variable.name] = found.difference
            if found.p_value < level:
                doubted.append((variable, found))

        doubted.sort(key=lambda x: (x[1].p_value, -x[1].difference))
        questions = [self._about(*x) for x in doubted[:_MOST_QUESTIONS]]
        if not questions:
            questions = self._test_pairs([x for x in variables if x.name in balance])
        return Verdicts(late, balance, questions)

    def _test_pairs(self, variables: list[Variable]) -> list[Question]:
        """A rule on two columns can leave each of them balanced.

        So can one on the small gap between two like columns, such as "spent more than last year".
        """
        halves = {x.name: x.upper_half - x.upper_half.mean() for x in variables[:_MOST_PAIRED]}
        scores = {x.name: x.normal_scores() for x in variables[:_MOST_PAIRED] if x.is_ordered}
        crossed, signs = list(combinations(halves, 2)), _signs_of_like_pairs(scores)
        pairs = [*crossed, *signs]
        if not pairs:
            return []
        products = (halves[a] * halves[b] for a, b in crossed)
        gaps = (scores[a] - sign * scores[b] for (a, b), sign in signs.items())
        p_values = [x.p_value for x in self.assignment.trends(chain(products, gaps))]
        if min(p_values) >= _PAIR_LEVEL / len(pairs):
            return []
        pair = pairs[int(np.argmin(p_values))]
        return [
            Question(
                f"'{pair[0]}' and '{pair[1]}' together predict which offer people got. Why?",
                [Answer(f"'{name}' was recorded after the offer", "after", name) for name in pair],
                "If the probabilities were set by both, give them (--propensity), or name a column "
                f"of the groups (--strata). {_NO_EXPERIMENT}",
            )
        ]

    def _about(self, variable: Variable, found: Imbalance) -> Question:
        name, units = variable.name, first_rows(self.assignment.unit)
        otherwise = _NO_EXPERIMENT
        if share_one_offer(variable.groups[units], self.assignment.arm[units]):
            finding = "people with the same value got the same offer"
        elif found.end:
            finding = f"its {found.end} values got the offers in other shares than the rest"
            otherwise = f"If only a few were exempt from the draw, remove their rows. {otherwise}"
        elif found.difference:
            finding = f"it differs between the offers by {found.difference:.2g} standard deviations"
        else:
            finding = "people with the same value tend to have the same offer, or rows are copies"
        answers = [Answer("It was recorded after the offer", "after", name)]
        if not (self.has_stated_probabilities or name in self.stratified):
            answers.append(Answer("The offers' probabilities were set by it", "strata", name))
        answers.append(Answer("Whole groups of it were randomised together", "cluster", name))
        if name in self.stratified:
            otherwise = f"{_TOO_COARSE} {otherwise}"
        if self.has_stated_probabilities:
            otherwise = f"Or the stated probabilities (--propensity) are wrong. {otherwise}"
        return Question(
            f"'{name}' predicts which offer people got: {finding}. Why is that?", answers, otherwise
        )


def _signs_of_like_pairs(scores: dict[str, np.ndarray]) -> dict[tuple[str, str], float]:
    """1 for two columns that rise together, and -1 if one falls as the other rises."""
    sizes = {name: np.linalg.norm(x) for name, x in scores.items()}
    products = {(a, b): scores[a] @ scores[b] for a, b in combinations(scores, 2)}
    return {
        (a, b): np.sign(x)
        for (a, b), x in products.items()
        if abs(x) > _LIKE_CORRELATION * sizes[a] * sizes[b]
    }
