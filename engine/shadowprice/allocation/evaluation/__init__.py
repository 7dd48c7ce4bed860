"""What the experiment says that a plan is worth."""
