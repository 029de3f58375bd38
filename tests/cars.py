"""A table as users have it: text in several spellings, dates, categories and gaps."""

from functools import cache

import numpy as np
import pandas as pd
from problems import robust

MAKES = {"Ford": 1.0, "Land Rover": 2.6, "Škoda": 0.8, "BMW": 1.9, "Fiat": 0.55}


def cars(rows=1200, seed=0):
    """Return the frame, and prices with a noise of 8%."""
    rng = np.random.default_rng(seed)
    make, km = rng.choice(list(MAKES), rows), rng.uniform(5e3, 2e5, rows).round()
    doors, days = rng.choice([2.0, 4.5], rows), rng.integers(0, 2000, rows)
    size, used = rng.integers(0, 3, rows), rng.random(rows) < 0.7
    price = 2e4 * pd.Series(make).map(MAKES) * np.exp(-km / 2e5 + days / 4000 + 0.2 * size)
    price *= (1 + doors / 20) * (1 - 0.2 * used) * rng.lognormal(0, 0.08, rows)
    frame = pd.DataFrame(
        {
            "make": np.where(rng.random(rows) < 0.1, np.char.upper(make), make),
            "km [odometer]": np.where(rng.random(rows) < 0.02, np.nan, km),
            "sold": pd.Timestamp("2019-01-01") + pd.to_timedelta(days, "D"),
            "doors": pd.Categorical(doors),
            "size": pd.Categorical.from_codes(size, ["small", "medium", "large"], ordered=True),
            "used": used,
            "colour": np.where(rng.random(rows) < 0.2, None, rng.choice(["red", "grey"], rows)),
        }
    )
    return frame, price.round().to_numpy()


def new_cars(rows=300):
    """Some have spellings and categories that `cars` has not."""
    frame, price = cars(rows, seed=1)
    frame.loc[:4, "make"] = ["Tesla", " land  ROVER ", "šKODA", None, "Land Rover Sport"]
    return frame, price


@cache
def fitted(booster, target="typical", link="auto"):
    target = list(target) if isinstance(target, tuple) else target
    return robust(booster, target=target, link=link, max_iter=40).fit(*cars())
