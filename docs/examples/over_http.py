"""Publish rows, wait for a model and ask it a question, over HTTP with the standard library.

ogive serve &
ogive create latency --target ms
python3 over_http.py [http://127.0.0.1:8420]
"""

import json
import os
import random
import sys
import urllib.error
import urllib.request
import uuid
from collections.abc import Iterator
from http.client import HTTPResponse
from typing import Any

SERVER = sys.argv[1] if len(sys.argv) > 1 else "http://127.0.0.1:8420"
TOKEN = os.environ.get("OGIVE_HTTP_ADMIN_TOKEN") or os.environ.get("OGIVE_HTTP_TOKEN")


def call(path: str, body: object = None, key: str | None = None, method: str | None = None) -> HTTPResponse:
    """GET a path, or POST a body to it. A repeat under the same key is stored once."""
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(SERVER + path, data=data, method=method)
    if TOKEN:
        request.add_header("Authorization", f"Bearer {TOKEN}")
    if key:
        request.add_header("Idempotency-Key", key)
    try:
        response: HTTPResponse = urllib.request.urlopen(request, timeout=60)
    except urllib.error.HTTPError as failure:
        error = json.load(failure)["error"]
        sys.exit(f"{error['code']}: {error['message']}")
    return response


def events(stream: HTTPResponse) -> Iterator[dict[str, Any]]:
    """Read server-sent events."""
    return (json.loads(line.removeprefix(b"data: ")) for line in stream if line.startswith(b"data: "))


def request_log(n: int) -> list[dict[str, float]]:
    """Simulate requests that take longer, and vary more, as their replies grow."""
    rng = random.Random(1)
    sizes = (rng.uniform(1, 100) for _ in range(n))
    return [{"kilobytes": size, "ms": (20 + size) * rng.lognormvariate(0, 0.25)} for size in sizes]


def main() -> None:
    # Listen first, so that the new version cannot slip by.
    with call("/v1/events?model=latency") as stream:
        call("/v1/models/latency/observe", request_log(500), key=str(uuid.uuid4())).close()
        version = next(event["version"] for event in events(stream) if event["kind"] == "updated")

    query = {"row": {"kilobytes": 80, "ms": 250}, "quantiles": [0.05, 0.5, 0.95], "min_version": version}
    with call("/v1/models/latency/query", query) as response:
        answer = json.load(response)["answer"]
    low, median, high = answer["quantiles"]
    print(f"80 kB takes {median:.0f} ms, and 9 times in 10 between {low:.0f} and {high:.0f}")
    print(f"the chance of more than 250 ms is {answer['sf']:.4f}")


if __name__ == "__main__":
    main()
