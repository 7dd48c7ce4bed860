"""From a run and an audience to plans, explanations, scenarios, reviews and results."""
