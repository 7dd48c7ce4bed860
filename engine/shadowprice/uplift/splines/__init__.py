"""Adaptive splines (Friedman, 1991): the few steps, bends and products that the data insists on."""
