"""Lets `python -m fsworkbench` stand in for the command."""

from fsworkbench.cli.main import main

main()
