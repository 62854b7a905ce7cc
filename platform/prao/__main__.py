"""`python -m prao` is the `prao` command."""

from prao.surfaces.cli import main

main()
