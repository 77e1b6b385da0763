"""Two writers append to one Delta table at once, each through its own gateway. Takes their HOST:PORT."""

import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import deltalake
import pyarrow

gateways, commits, url = sys.argv[1:], 10, "s3://lake/delta"
together = threading.Barrier(len(gateways), timeout=300)


def options(gateway):
    keys = {name: os.environ[name] for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_REGION")}
    return keys | {"AWS_ENDPOINT_URL": f"http://{gateway}", "AWS_ALLOW_HTTP": "true", "conditional_put": "etag"}


def write(writer):
    for n in range(commits):
        table = deltalake.DeltaTable(url, storage_options=options(gateways[writer]))
        together.wait()  # both have read the same version, so both try to write the next
        deltalake.write_deltalake(table, pyarrow.table({"n": [writer * commits + n]}), mode="append")
        together.wait()


deltalake.write_deltalake(url, pyarrow.table({"n": [-1]}), storage_options=options(gateways[0]))
with ThreadPoolExecutor(len(gateways)) as pool:
    list(pool.map(write, range(len(gateways))))

table = deltalake.DeltaTable(url, storage_options=options(gateways[1]))
got = sorted(pyarrow.table(deltalake.QueryBuilder().register("t", table).execute("SELECT n FROM t").read_all())["n"].to_pylist())
assert table.version() == len(gateways) * commits and got == list(range(-1, len(gateways) * commits)), (table.version(), got)
