"""One colour for each offer, everywhere. Other series, such as methods, have their own."""

NEUTRAL = "#94a0b0"
ACCENT = "#14907f"
LOSS = "#c2566b"
# Told apart in light and dark themes, and with the common kinds of colour blindness.
_OFFERS = ("#e69f00", "#4f8fe8", "#cc79a7", "#d55e00", "#8bbf3d", "#8f6fe0", "#56c4e9", "#b08a5a")
_SERIES = (ACCENT, "#6a6fd6", LOSS, "#9c9a3a", "#3f9fc4", "#a468b8", "#b9804f", "#5f8f6a")


def offer_colour(arm: int) -> str:
    return NEUTRAL if arm == 0 else _OFFERS[(arm - 1) % len(_OFFERS)]


def series_colour(place: int) -> str:
    return _SERIES[place % len(_SERIES)]
