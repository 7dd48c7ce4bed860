"""Groups, such as households or stores, that got their offer as a whole."""

import re

import numpy as np
from scipy import sparse
from scipy.special import bdtrc

from shadowprice.data.randomisation.variables import Variable, first_rows, pairs_within
from shadowprice.data.roles import is_named_like_id
from shadowprice.names import words_of

LEAST_UNASKED_CLUSTERS = 20
LEAST_CLUSTERS_AN_OFFER = 4

_GROUPS = (
    r"(household|hh|family|home|store|shop|branch|outlet|site|office|restaurant|school|class|"
    r"classroom|clinic|hospital|village|account|company|firm|team|cluster)"
)
_NUMBERING = ("id", "no", "nr", "num", "number", "code", "key", "name", "ref")


def names_a_group(column: str) -> bool:
    """As `store` and `Household No` do, and `store_size` does not."""
    words = [word for word in words_of(column) if word not in _NUMBERING]
    return len(words) == 1 and re.fullmatch(rf"{_GROUPS}(id)?", words[0]) is not None


def is_like_an_identifier(variable: Variable) -> bool:
    if names_a_group(variable.name) or is_named_like_id(variable.name):
        return True
    is_code = re.compile(r"[^\W\d]+[-_ ]?\d+").fullmatch
    return not variable.is_ordered and all(is_code(x) for x in variable.levels[:200] if x)


def share_one_offer(groups: np.ndarray, arm: np.ndarray) -> bool:
    """Whether offers are constant within the groups, but for a few strays, and not by luck."""
    first, second = pairs_within(groups)
    agrees = arm[first] == arm[second]
    by_luck = np.square(np.bincount(arm) / len(arm)).sum()
    if not len(agrees) or 1 - agrees.mean() > 0.1 * (1 - by_luck):
        return False
    return bool(bdtrc(agrees.sum() - 1, len(agrees), by_luck) < 1e-6)


def find_cluster(
    variables: list[Variable], arm: np.ndarray, person: np.ndarray, is_lottery: bool
) -> Variable | None:
    """The coarsest of the identifiers within which offers are constant, if it has enough groups.

    In what is known to be a lottery, no rule can explain that, so fewer groups of any name will do.
    """
    people = first_rows(person)
    least = LEAST_CLUSTERS_AN_OFFER * (arm.max() + 1) if is_lottery else LEAST_UNASKED_CLUSTERS
    found = [
        variable
        for variable in variables
        if len(np.unique(variable.codes[~variable.is_blank])) >= min(least, LEAST_UNASKED_CLUSTERS)
        and (is_lottery or is_like_an_identifier(variable))
        and share_one_offer(variable.groups[people], arm[people])
    ]

    def coarseness(variable: Variable) -> tuple[int, bool]:
        return len(np.unique(variable.groups)), not is_like_an_identifier(variable)

    return min(found, key=coarseness, default=None)


def independent_units(person: np.ndarray, cluster: Variable) -> np.ndarray:
    """The clusters, with any two that share a person as one."""
    _, group = np.unique(cluster.groups, return_inverse=True)
    size = person.max() + 1 + group.max() + 1
    links = sparse.coo_array(
        (np.ones(len(group)), (person, person.max() + 1 + group)), (size, size)
    )
    component = sparse.csgraph.connected_components(links, directed=False)[1][person]
    return np.unique(component, return_inverse=True)[1]
