"""shadowprice.load_policy"""

from pathlib import Path

from shadowprice.api.keywords import verb
from shadowprice.live.policy import Policy
from shadowprice.options.live import WithPolicy


@verb(WithPolicy)
def load_policy(options: WithPolicy) -> Policy:
    """Open a policy, with no need of torch.

    Returns
    -------
    Policy
        Its `decide(features, id=None)` answers in process, and keeps no count of the budget.

    Examples
    --------
    >>> import shadowprice
    >>> shadowprice.load_policy("absent.policy")
    Traceback (most recent call last):
    shadowprice.errors.InputError: absent.policy is not a policy's file. Check the path.
    """
    return Policy.load(Path(options.policy).expanduser())
