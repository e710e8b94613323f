"""Fit pyvinecopulib's vine with ogive's families, and print its score and CPU times as JSON.

Usage: vine.py TRAIN TEST TARGETS

TRAIN and TEST are files of little-endian float64 probabilities, row by row.
"""

import json
import sys
import time

import numpy as np
import pyvinecopulib as pv

FAMILIES = ("indep", "gaussian", "student", "clayton", "gumbel", "frank", "joe")


def main(train_path: str, test_path: str, targets: str) -> None:
    train, test = (
        np.asfortranarray(np.fromfile(path, dtype="<f8").reshape(-1, int(targets))) for path in (train_path, test_path)
    )
    controls = pv.FitControlsVinecop(family_set=[getattr(pv.BicopFamily, name) for name in FAMILIES])
    start = time.process_time()
    vine = pv.Vinecop.from_data(train, controls=controls)
    fitted = time.process_time()
    score = float(np.log(vine.pdf(test)).mean())
    json.dump({"score": score, "fit": fitted - start, "density": time.process_time() - fitted}, sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
