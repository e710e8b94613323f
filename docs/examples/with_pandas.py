"""Create a model, send it a pandas frame and get a frame of forecasts back, over HTTP.

ogive serve &
python3 with_pandas.py [http://127.0.0.1:8420]

Where the server has a token, set OGIVE_HTTP_ADMIN_TOKEN to the one that may manage models.
"""

import json
import uuid

import numpy as np
import pandas as pd
from over_http import call

MODEL = "/v1/models/demand"
ROWS_PER_MESSAGE = 5000


def daily_sales(days: int) -> pd.DataFrame:
    """Simulate three stores of different sizes, which sell half as much again at weekends."""
    rng = np.random.default_rng(1)
    dates = pd.date_range(end="2026-01-01", periods=days)
    weekend = np.where(dates.dayofweek >= 5, 1.5, 1)
    sizes = {"harbour": 40, "market": 100, "station": 250}
    return pd.concat(
        pd.DataFrame({"day": dates, "store": store, "sold": rng.poisson(size * weekend)})
        for store, size in sizes.items()
    ).sort_values("day")


def send(frame: pd.DataFrame) -> None:
    """Store a frame's rows. pandas writes the JSON, so that times and missing values arrive as such."""
    for start in range(0, len(frame), ROWS_PER_MESSAGE):
        rows = frame.iloc[start : start + ROWS_PER_MESSAGE].to_json(
            orient="records", date_format="iso", double_precision=15
        )
        call(f"{MODEL}/observe", json.loads(rows), key=str(uuid.uuid4())).close()


def forecast(store: str, days: int) -> pd.DataFrame:
    """Ask for the days after a store's latest row."""
    levels = [0.05, 0.5, 0.95]
    with call(f"{MODEL}/query", {"row": {"store": store}, "horizon": days, "quantiles": levels}) as response:
        steps = json.load(response)["forecast"]
    frame = pd.DataFrame([step["quantiles"] for step in steps["answers"]], columns=[f"q{p}" for p in levels])
    return frame.assign(store=store, day=pd.to_datetime(steps["times"])).set_index(["store", "day"])


def main() -> None:
    sales = daily_sales(280)
    call(MODEL, {"target": "sold", "time": "day", "by": "store", "horizon": 7}, method="PUT").close()
    send(sales)
    call(f"{MODEL}/refit?wait=true", method="POST").close()
    forecasts = pd.concat(forecast(store, 3) for store in sorted(sales["store"].unique()))
    print(forecasts.to_csv(date_format="%Y-%m-%d"), end="")


if __name__ == "__main__":
    main()
