"""The service of live decisions."""
