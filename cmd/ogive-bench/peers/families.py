"""Time pyvinecopulib's density and h-functions, and print the times and mean values as JSON.

Usage: families.py POINTS FAMILY PARAMETER [NU]

POINTS is a file of pairs of little-endian float64 probabilities.
"""

import json
import sys
import time

import numpy as np
import pyvinecopulib as pv


def main(path: str, family: str, *parameters: str) -> None:
    points = np.asfortranarray(np.fromfile(path, dtype="<f8").reshape(-1, 2))
    kind = getattr(pv.BicopFamily, "student" if family == "t" else family)
    copula = pv.Bicop(kind, 0, np.array([[float(p)] for p in parameters]))
    results = []
    for function in (copula.pdf, copula.hfunc1, copula.hfunc2, copula.hinv1, copula.hinv2):
        mean = float(function(points).mean())
        start, calls = time.process_time(), 0
        while (used := time.process_time() - start) < 0.1:
            function(points)
            calls += 1
        results.append({"seconds": used / calls, "mean": mean})
    json.dump(results, sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
