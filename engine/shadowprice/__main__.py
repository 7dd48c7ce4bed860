"""`python -m shadowprice` is the `shadowprice` command."""

from shadowprice.cli import main

main()
