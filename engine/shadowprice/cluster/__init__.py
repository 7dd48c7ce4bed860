"""More than one machine, through Ray. Only `connection` may be imported without it."""
