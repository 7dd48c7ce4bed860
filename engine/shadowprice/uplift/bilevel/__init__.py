"""Bi-level training: the Bridge, its gates and its hypergradients."""
