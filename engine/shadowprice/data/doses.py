"""Offers that are amounts of one thing, such as depths of discount."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from shadowprice.data.parsing import parse_numbers, tidy
from shadowprice.errors import InputError, quoted

MAX_DOSES, MIN_DOSE_ROWS = 128, 3
_RESPONSE_DEGREE = 4
# Of the `response_curves` after the line, as shares of the whole response.
BEND_SPREADS = (0.4, 0.2, 0.1, 0.15)
# How much a person's response may differ from the usual one: in slope, in bend, and in twist.
_PERSONAL_SPREADS = (1, 0.4, 0.15)


def amounts_of(labels: Sequence[str]) -> np.ndarray:
    doubtful = [x for x in labels if re.fullmatch(r"\D*[1-9]\d{0,2}\.\d\d0\D*", x)]
    if doubtful and any(re.fullmatch(r"[^.]*[1-9][^.]*", x) for x in labels):
        raise InputError(
            f"In {quoted(doubtful)} the point could mark thousands or decimals. Write amounts "
            "with no thousands separators."
        )
    text = [re.sub(r"^(\D*0),|,(?=\d\d?\D*$)", r"\1.", label) for label in labels]
    amounts = parse_numbers(tidy(pa.array(text, pa.string())), ".")
    if unread := [x for x, y in zip(labels, amounts, strict=True) if not np.isfinite(y)]:
        raise InputError(f"With --dose, every offer is an amount, which {quoted(unread)} is not.")
    return amounts


def interpolated_prices(prices: Mapping[str, float], labels: Sequence[str]) -> np.ndarray:
    """The first label is the control, which is free unless it has a price."""
    wanted = amounts_of(labels)
    known = {wanted[0]: 0.0} | dict(zip(amounts_of([*prices]), prices.values(), strict=True))
    if beyond := [
        x for x, y in zip(labels, wanted, strict=True) if not min(known) <= y <= max(known)
    ]:
        raise InputError(
            f"There is no price for {quoted(beyond)}. Give one for the smallest amount and the "
            "largest; those between may be left out."
        )
    return np.interp(wanted, *np.array(sorted(known.items())).T)


def response_curves(amounts: np.ndarray) -> np.ndarray:
    """Orthonormal rows that span smooth responses, and the step from the control to any offer."""
    curves = np.c_[_polynomials(amounts, _RESPONSE_DEGREE), np.arange(len(amounts)) > 0]
    return np.linalg.qr(curves)[0].T


def personal_shapes(amounts: np.ndarray) -> np.ndarray:
    """The ways in which people's responses differ, each a row as large as it is likely to be."""
    shapes = np.linalg.qr(_polynomials(amounts, len(_PERSONAL_SPREADS)))[0].T[1:]
    return shapes * np.array(_PERSONAL_SPREADS)[: len(shapes), None]


def _polynomials(amounts: np.ndarray, degree: int) -> np.ndarray:
    """Ranks take half a share, since levels are set closer where the response bends."""
    place = (amounts - amounts.min()) / np.ptp(amounts)
    rank = amounts.argsort().argsort() / (len(amounts) - 1)
    return np.polynomial.legendre.legvander(place + rank - 1, degree)
