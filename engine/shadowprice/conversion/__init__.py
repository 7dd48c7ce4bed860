"""Conversion rates that hold over all impressions: DCMT, its baselines, and their audit."""
