"""Find out from an experiment's table how its offers were given."""
