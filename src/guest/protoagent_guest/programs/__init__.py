"""Programs that the host runs alone, with `python -c SOURCE`.

None may import from this package, but for what the host gives `run_tool` in an archive.
"""
