"""Makes up a year of orders: 20 MB of CSV, the same every time."""

import random
from datetime import date, timedelta
from pathlib import Path

ORDERS = 540_000
PRICES_IN_CENTS = {"kettle": 3490, "lamp": 1999, "blanket": 5450, "fan": 2725}
# The month in which each region buys most.
PEAKS = {"north": 12, "south": 7, "east": 4, "west": 10}


def make_orders(path: Path) -> None:
    chance = random.Random(1)
    with path.open("w", newline="") as file:
        file.write("order,day,region,product,quantity,price_cents\n")
        for order in range(1_000_000, 1_000_000 + ORDERS):
            day = date(2025, 1, 1) + timedelta(days=chance.randrange(365))
            weights = [1 + 2 / (1 + abs(day.month - peak)) for peak in PEAKS.values()]
            [region] = chance.choices(list(PEAKS), weights)
            product, price = chance.choice(list(PRICES_IN_CENTS.items()))
            # A few orders lack their quantity, as in any real export.
            quantity = "" if chance.random() < 0.01 else chance.randint(1, 12)
            file.write(f"{order},{day},{region},{product},{quantity},{price}\n")
