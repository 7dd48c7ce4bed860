"""What every uplift method is built from."""
