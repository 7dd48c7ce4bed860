"""Saved runs, and the workspace that holds them."""
