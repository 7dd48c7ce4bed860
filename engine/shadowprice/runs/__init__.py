"""Saved runs, the workspace that holds them, and background jobs."""
