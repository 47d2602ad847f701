"""`python -m kinobs`."""

from kinobs.cli import main

main()
