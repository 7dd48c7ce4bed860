"""Reading tables, checking them, and turning them into numbers."""
