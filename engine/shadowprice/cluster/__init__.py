"""More than one machine, through Ray. Only `connecting` may be imported without it."""
