"""Has Spark write partitioned Parquet to the first URL, and read it back from each."""

import sys

from pyspark.sql import SparkSession

ROWS, DAYS = 50_000, 5

spark = (
    SparkSession.builder.master("local[2]")
    .config("spark.driver.bindAddress", "127.0.0.1")
    .config("spark.driver.host", "127.0.0.1")
    .config("spark.ui.enabled", "false")
    .config("spark.ui.showConsoleProgress", "false")
    .config("spark.sql.shuffle.partitions", "2")
    .getOrCreate()
)
rows = spark.range(ROWS).selectExpr("id", "sha2(string(id), 256) as text", f"concat('day ', id % {DAYS}, ':00') as day")
wanted = sorted(rows.collect())

rows.limit(10).write.partitionBy("day").parquet(sys.argv[1])
rows.write.mode("overwrite").partitionBy("day").parquet(sys.argv[1])
for url in sys.argv[1:]:
    table = spark.read.parquet(url)
    assert sorted(table.collect()) == wanted, f"the rows at {url} differ"
    assert table.where("day = 'day 3:00'").count() == ROWS // DAYS
spark.stop()
