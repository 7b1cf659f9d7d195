"""Prices what it takes to have ten of each part."""

from protoagent_tools import ToolError, quote, stock_level

for part in ["bolt", "hinge", "sprocket"]:
    try:
        missing = 10 - stock_level(part)["count"]
    except ToolError as error:
        print(error)
        continue
    if missing > 0:
        print(f"{missing} x {part}: {quote(part, missing)['cents']} cents")
