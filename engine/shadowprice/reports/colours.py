"""One colour for each offer, everywhere."""

_CONTROL = "#94a0b0"
# Told apart in light and dark themes, and with the common kinds of colour blindness.
_OFFERS = ("#e69f00", "#4f8fe8", "#cc79a7", "#d55e00", "#8bbf3d", "#8f6fe0", "#56c4e9", "#b08a5a")


def offer_colour(arm: int) -> str:
    return _CONTROL if arm == 0 else _OFFERS[(arm - 1) % len(_OFFERS)]
