"""A user's own model: its scores, its learner, and the check that it never saw these rows."""
