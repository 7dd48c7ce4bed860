"""What must hold of an experiment, a log or an audience before it is used."""
