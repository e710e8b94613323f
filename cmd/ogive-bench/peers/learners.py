"""Fit a library's regression, and print its test estimates and CPU time as JSON.

Usage: learners.py boost|forest|lasso|mlp TRAIN.csv TEST.csv [COLUMN_TO_IGNORE ...]

The peers are LightGBM, and scikit-learn's ExtraTreesRegressor, LassoCV and
MLPRegressor. Each has its defaults, but for more rounds and early stopping.
"""

import json
import sys
import time
import warnings

import lightgbm as lgb
import numpy as np
from density import Array, read, split
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LassoCV
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler, TargetEncoder


def estimate(kind: str, x: Array, y: Array, categories: list[int], test: Array) -> Array:
    if kind == "boost":
        fit, watch = split(len(y))
        train = lgb.Dataset(x[fit], y[fit], categorical_feature=categories, params={"verbose": -1})
        settings = {"num_threads": 1, "verbose": -1, "early_stopping_round": 30}
        return np.asarray(lgb.train(settings, train, 1000, [train.create_valid(x[watch], y[watch])]).predict(test))
    levels = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    encoder = ColumnTransformer(
        [("levels", TargetEncoder(target_type="continuous") if kind == "forest" else levels, categories)],
        remainder=make_pipeline(SimpleImputer(strategy="median"), StandardScaler()),
    )
    model = {
        "forest": ExtraTreesRegressor(random_state=0),
        "lasso": LassoCV(),
        "mlp": MLPRegressor(early_stopping=True, max_iter=500, random_state=0),
    }[kind]
    return np.asarray(make_pipeline(encoder, model).fit(x, y).predict(test))


def main() -> None:
    warnings.simplefilter("ignore")
    np.random.seed(0)
    (train, test), categories = read(sys.argv[2:4], sys.argv[4:])
    centre, scale = train[:, 0].mean(), train[:, 0].std()
    start = time.process_time()
    z = estimate(sys.argv[1], train[:, 1:], (train[:, 0] - centre) / scale, categories, test[:, 1:])
    json.dump({"cpu": time.process_time() - start, "estimates": (centre + scale * z).tolist()}, sys.stdout)


if __name__ == "__main__":
    main()
