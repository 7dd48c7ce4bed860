"""Who gets which offer at each budget, and what the experiment says that is worth."""
