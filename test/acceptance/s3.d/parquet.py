"""DuckDB, polars and pyarrow each write a partitioned table, and each reads all three. Takes the gateway's HOST:PORT."""

import os
import sys

import duckdb
import polars
import pyarrow
import pyarrow.dataset
import pyarrow.fs

gateway = sys.argv[1]
key, secret = os.environ["AWS_ACCESS_KEY_ID"], os.environ["AWS_SECRET_ACCESS_KEY"]
rows = 200_000
table = pyarrow.table({"n": range(rows), "day": [n % 5 for n in range(rows)]})

# conda-forge builds the extension, and cannot sign it.
duck = duckdb.connect(config={"autoinstall_known_extensions": False, "extension_directory": f"{sys.prefix}/duckdb/extensions", "allow_unsigned_extensions": True})
duck.execute("LOAD httpfs")
duck.execute(f"CREATE SECRET (TYPE s3, KEY_ID '{key}', SECRET '{secret}', ENDPOINT '{gateway}', URL_STYLE 'path', USE_SSL false)")
options = {"aws_endpoint_url": f"http://{gateway}", "aws_allow_http": "true", "aws_access_key_id": key, "aws_secret_access_key": secret, "aws_region": "us-east-1"}
arrow = pyarrow.fs.S3FileSystem(endpoint_override=gateway, scheme="http", access_key=key, secret_key=secret, region="us-east-1")

duck.register("source", table)
duck.execute("COPY source TO 's3://lake/duckdb' (FORMAT parquet, PARTITION_BY day)")
polars.from_arrow(table).write_parquet("s3://lake/polars/", partition_by="day", storage_options=options)
for _ in range(2):  # the second time deletes what the first wrote
    pyarrow.dataset.write_dataset(table, "lake/pyarrow", filesystem=arrow, format="parquet", partitioning=["day"],
                                  partitioning_flavor="hive", existing_data_behavior="delete_matching")

want = sum(range(3, rows, 5))
for writer in "duckdb", "polars", "pyarrow":
    files = f"s3://lake/{writer}/*/*.parquet"
    dataset = pyarrow.dataset.dataset(f"lake/{writer}", filesystem=arrow, partitioning="hive" if writer != "polars" else None)
    sums = [
        duck.execute(f"SELECT sum(n) FROM read_parquet('{files}', hive_partitioning = true) WHERE day = 3").fetchone()[0],
        polars.scan_parquet(files, hive_partitioning=True, storage_options=options, credential_provider=None)
        .filter(polars.col("day") == 3).select(polars.col("n").sum()).collect().item(),
        sum(dataset.to_table(filter=pyarrow.dataset.field("day") == 3)["n"].to_pylist()),
    ]
    assert sums == [want] * 3, (writer, sums, want)
