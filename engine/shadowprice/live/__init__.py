"""Decisions for one customer at a time. Nothing here imports torch."""
