"""Programs that the host runs alone, with `python -c SOURCE`. None may import from this package."""
