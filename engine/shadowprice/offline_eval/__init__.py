"""What candidate policies are worth, from a log that recorded no probabilities."""
