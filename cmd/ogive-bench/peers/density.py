"""Fit LightGBM quantiles, CatBoost or NGBoost, and print test quantiles and times as JSON.

Usage: density.py lgbm_quantile|catboost|ngboost TRAIN.csv TEST.csv [COLUMN_TO_IGNORE ...]

The target is the first column. Early stopping watches 15% of the training rows.
"""

import json
import sys
import time
import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Array = NDArray[np.float64]
Answer = Callable[[Array], object]
Quantiles = Callable[[Array], Array]

SCORED_LEVELS = (np.arange(100) + 0.5) / 100
FITTED_LEVELS = np.r_[0.005, 0.025, np.linspace(0.05, 0.95, 19), 0.975, 0.995]


def read(paths: list[str], ignore: list[str]) -> tuple[list[Array], list[int]]:
    """Return each file as numbers, and the features that hold category codes."""
    files = [pd.read_csv(path).drop(columns=ignore, errors="ignore") for path in paths]
    categories = []
    for j, name in enumerate(files[0].columns[1:]):
        if not pd.api.types.is_numeric_dtype(files[0][name]):
            levels = sorted(files[0][name].dropna().unique())
            for file in files:
                file[name] = file[name].map({v: k for k, v in enumerate(levels)})
            categories.append(j)
    return [file.to_numpy(dtype=float) for file in files], categories


def split(rows: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    order = np.random.default_rng(0).permutation(rows)
    return order[rows * 15 // 100 :], order[: rows * 15 // 100]


def interpolate(fitted: Array) -> Array:
    """Return each row's quantiles at the scored levels, given those at the fitted ones."""
    return np.array([np.interp(SCORED_LEVELS, FITTED_LEVELS, q) for q in fitted])


def lightgbm_quantile(x: Array, y: Array, categories: list[int]) -> tuple[Quantiles, Answer]:
    import lightgbm as lgb

    fit, watch = split(len(y))
    train = lgb.Dataset(x[fit], y[fit], categorical_feature=categories, params={"verbose": -1})
    valid = train.create_valid(x[watch], y[watch])
    settings = {"objective": "quantile", "learning_rate": 0.1, "num_leaves": 31, "num_threads": 1, "verbose": -1}
    settings["min_data_in_leaf"] = 20 if len(y) >= 2000 else 5
    models = [
        lgb.train(settings | {"alpha": level}, train, 400, [valid], callbacks=[lgb.early_stopping(20, verbose=False)])
        for level in FITTED_LEVELS
    ]

    def answer(rows: Array) -> Array:
        return np.sort(np.column_stack([np.asarray(m.predict(rows, num_threads=1)) for m in models]))

    return lambda rows: interpolate(answer(rows)), answer


def catboost_quantiles(x: Array, y: Array, _categories: list[int]) -> tuple[Quantiles, Answer]:
    """Categories stay numeric codes, which gives CatBoost its quickest answers."""
    from catboost import CatBoostRegressor

    fit, watch = split(len(y))
    model = CatBoostRegressor(
        loss_function="MultiQuantile:alpha=" + ",".join(f"{level:.3f}" for level in FITTED_LEVELS),
        learning_rate=0.1,
        iterations=1000,
        early_stopping_rounds=20,
        thread_count=1,
        verbose=False,
        allow_writing_files=False,
    )
    model.fit(x[fit], y[fit], eval_set=(x[watch], y[watch]))

    def answer(rows: Array) -> Array:
        return np.asarray(model.predict(rows, thread_count=1))

    return lambda rows: interpolate(np.sort(answer(rows))), answer


def ngboost_normal(x: Array, y: Array, _categories: list[int]) -> tuple[Quantiles, Answer]:
    from ngboost import NGBRegressor
    from ngboost.learners import default_tree_learner
    from scipy.stats import norm

    medians, centre, scale = np.nanmedian(x, axis=0), y.mean(), y.std()

    def filled(rows: Array) -> Array:
        return np.where(np.isnan(rows), medians, rows)

    fit, watch = split(len(y))
    z = (y - centre) / scale
    tree = default_tree_learner.set_params(random_state=0)  # NGBoost's own seed does not reach its trees
    model = NGBRegressor(
        Base=tree, n_estimators=1000, learning_rate=0.04, minibatch_frac=0.5, verbose=False, random_state=0
    )
    model.fit(filled(x[fit]), z[fit], filled(x[watch]), z[watch], early_stopping_rounds=20)

    def normal(rows: Array) -> tuple[Array, Array]:
        params = model.pred_dist(filled(rows), max_iter=model.best_val_loss_itr + 1).params
        return centre + scale * params["loc"][:, None], scale * params["scale"][:, None]

    def answer(rows: Array) -> object:
        law = norm(*normal(rows))
        return law.ppf([0.05, 0.5, 0.95]), law.logpdf(centre)

    return lambda rows: norm(*normal(rows)).ppf(SCORED_LEVELS), answer


def per_call(work: Callable[[], object]) -> float:
    """Return the CPU seconds of a call, repeated for at least a tenth of a second."""
    start, calls = time.process_time(), 0
    while calls == 0 or time.process_time() - start < 0.1:
        work()
        calls += 1
    return (time.process_time() - start) / calls


def main() -> None:
    warnings.simplefilter("ignore", FutureWarning)
    peer, package = {
        "lgbm_quantile": (lightgbm_quantile, "lightgbm"),
        "catboost": (catboost_quantiles, "catboost"),
        "ngboost": (ngboost_normal, "ngboost"),
    }[sys.argv[1]]
    (train, test), categories = read(sys.argv[2:4], sys.argv[4:])
    # Importing is no part of a fit.
    __import__(package)
    start = time.process_time()
    quantiles, answer = peer(train[:, 1:], train[:, 0], categories)
    fit = time.process_time() - start
    x = np.ascontiguousarray(test[:, 1:])
    report = {
        "quantiles": quantiles(x).tolist(),
        "fit": fit,
        "batch": per_call(lambda: answer(x)) / len(x),
        "single": per_call(lambda: answer(x[:1])),
    }
    json.dump(report, sys.stdout)


if __name__ == "__main__":
    main()
