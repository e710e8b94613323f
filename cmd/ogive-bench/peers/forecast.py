"""Forecast a task with mlforecast, and print its loss and CPU time as JSON.

Usage: forecast.py TASK.csv.gz HORIZON WINDOWS

There is one LightGBM model for each decile, with its defaults. The features are the
last few values, those of past cycles, two rolling means and the calendar. Each series
is standardised, unless most values are zero. The models are fitted once, and each later
window gets the new history.
"""

import json
import sys
import time
import warnings

import lightgbm as lgb
import numpy as np
import pandas as pd
from mlforecast import MLForecast
from mlforecast.lag_transforms import RollingMean
from mlforecast.target_transforms import LocalStandardScaler

LEVELS = np.arange(1, 10) / 10
# For steps of up to so many seconds: the season's length, and the parts of the calendar.
CALENDARS = [
    (10, 360, ["minute"]),
    (300, 288, ["hour", "dayofweek"]),
    (3600, 24, ["hour", "dayofweek"]),
    (86400, 7, ["dayofweek", "dayofyear"]),
    (7 * 86400, 52, ["dayofyear"]),
    (np.inf, 12, ["month"]),
]


def main() -> None:
    warnings.simplefilter("ignore")
    horizon, windows = int(sys.argv[2]), int(sys.argv[3])
    rows = pd.read_csv(sys.argv[1], parse_dates=["time"]).rename(columns={"series": "unique_id", "time": "ds"})
    step = rows["ds"].iloc[1] - rows["ds"].iloc[0]
    season, calendar = next((s, c) for most, s, c in CALENDARS if step.total_seconds() <= most)
    left = rows.groupby("unique_id").cumcount(ascending=False)
    lags = sorted({1, 2, 3, season, 2 * season} | ({168} if season == 24 else set()))

    start = time.process_time()
    peer = MLForecast(
        {f"q{p}": lgb.LGBMRegressor(objective="quantile", alpha=p, n_jobs=1, verbose=-1) for p in LEVELS},
        freq="MS" if season == 12 else pd.tseries.frequencies.to_offset(step),
        lags=lags,
        lag_transforms={1: [RollingMean(4, min_samples=1), RollingMean(season, min_samples=1)]},
        date_features=calendar,
        target_transforms=[] if rows["y"].median() == 0 else [LocalStandardScaler()],
    )
    peer.fit(rows[left >= horizon * windows].dropna())
    forecasts = [peer.predict(horizon, new_df=rows[left >= horizon * w].dropna()) for w in range(windows, 0, -1)]
    cpu = time.process_time() - start

    scored = pd.concat(forecasts).merge(rows.dropna(), on=["unique_id", "ds"])
    errors = scored[["y"]].to_numpy() - np.sort(scored[[f"q{p}" for p in LEVELS]].to_numpy(), axis=1)
    loss = 2 * np.maximum(LEVELS * errors, (LEVELS - 1) * errors).mean(axis=1).sum() / scored["y"].abs().sum()
    print(json.dumps({"CPU": cpu, "Loss": loss}))


if __name__ == "__main__":
    main()
