"""The queue of background jobs, and the worker that calls a verb for each."""
