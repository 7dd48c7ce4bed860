"""Methods that learn each person's revenue and cost under every offer."""
