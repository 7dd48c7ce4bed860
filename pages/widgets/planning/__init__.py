"""The panels under the budget slider."""
