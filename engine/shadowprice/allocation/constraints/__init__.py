"""Business rules, the randomised slice and new prices, in the solver's terms."""
