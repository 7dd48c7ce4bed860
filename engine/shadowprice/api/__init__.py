"""The public verbs, which the commands and the pages call."""
