"""Runs Spark jobs on any file system of Hadoop's: jobs.py URL [URL...]

The first URL is a new directory, in which the jobs leave table/, events/ and stream/. Any others are the same
directory by other schemes, through which the table is read too. Hadoop's settings and token come from the environment.

One Spark writes Parquet, overwrites it and keeps an event log. It then starts a streaming query, and is killed in
the middle of it. A second Spark resumes the query from its checkpoint, and reads the log.
"""

import os
import signal
import subprocess
import sys
import time

from pyspark import SparkContext
from pyspark.sql import SparkSession

ROWS, DAYS = 50_000, 5
# The stream's input is files of 2 * STEP numbers, each of which repeats half of the one before.
STEP, FILES_BEFORE_KILL, FILES = 100, 3, 5
PATIENCE = 600  # seconds


def session(**settings):
    builder = SparkSession.builder.master("local[2]")
    for name, value in {
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "2",
        **settings,
    }.items():
        builder = builder.config(name, value)
    return builder.getOrCreate()


def hadoop(url):
    """Returns Hadoop's FileSystem and Path for a URL, and needs no session."""
    SparkContext._ensure_initialized()
    api = SparkContext._jvm.org.apache.hadoop
    path = api.fs.Path(url)
    return path.getFileSystem(api.conf.Configuration()), path


def exists(url):
    fs, path = hadoop(url)
    return fs.exists(path)


def write_table(spark, base, others):
    rows = spark.range(ROWS).selectExpr("id", "sha2(string(id), 256) as text", f"concat('day ', id % {DAYS}, ':00') as day")
    wanted = sorted(rows.collect())
    rows.limit(10).write.partitionBy("day").parquet(f"{base}/table")
    rows.write.mode("overwrite").partitionBy("day").parquet(f"{base}/table")
    for url in [base, *others]:
        table = spark.read.parquet(f"{url}/table")
        assert sorted(table.collect()) == wanted, f"the rows at {url} differ"
        assert table.where("day = 'day 3:00'").count() == ROWS // DAYS


def add_input(spark, base, files):
    for i in files:
        spark.range(i * STEP, (i + 2) * STEP, numPartitions=1).write.mode("append").parquet(f"{base}/stream/in")


def start_query(spark, base):
    """Drops the repeats, for which it needs its state from before the kill."""
    numbers = spark.readStream.schema("id long").option("maxFilesPerTrigger", 1).parquet(f"{base}/stream/in")
    writer = numbers.dropDuplicates().writeStream.trigger(availableNow=True).option("checkpointLocation", f"{base}/stream/checkpoint")
    return writer.format("parquet").start(f"{base}/stream/out")


def first(base, *others):
    fs, events = hadoop(f"{base}/events")
    assert fs.mkdirs(events)
    spark = session(**{"spark.eventLog.enabled": "true", "spark.eventLog.dir": f"{base}/events"})
    write_table(spark, base, others)
    spark.stop()

    spark = session(**{"spark.eventLog.enabled": "false"})
    add_input(spark, base, range(FILES_BEFORE_KILL))
    query = start_query(spark, base)
    while query.isActive and not exists(f"{base}/stream/checkpoint/state/0/0/2.delta"):  # the second batch is writing
        time.sleep(0.02)
    assert query.exception() is None, query.exception()
    os.killpg(0, signal.SIGKILL)


def second(base, *_):
    spark = session()
    assert exists(f"{base}/stream/checkpoint/commits/0"), "the query was killed before it had done anything"
    add_input(spark, base, range(FILES_BEFORE_KILL, FILES))
    query = start_query(spark, base)
    query.awaitTermination()
    assert query.recentProgress[0]["batchId"] > 0, "the query began again"
    got = sorted(row.id for row in spark.read.parquet(f"{base}/stream/out").collect())
    assert got == list(range((FILES + 1) * STEP)), "the stream lost or repeated rows"

    fs, pattern = hadoop(f"{base}/events/*/events_*")
    (log,) = fs.globStatus(pattern)
    assert log.getPermission().toString() == "rw-rw----", f"the event log has the mode {log.getPermission().toString()}"
    jvm = SparkContext._jvm
    text = bytes(jvm.org.apache.spark.deploy.history.EventLogFileReader.openEventLog(log.getPath(), fs).readAllBytes()).decode()
    for event in "ApplicationStart", "JobEnd", "ApplicationEnd":
        assert f'"Event":"SparkListener{event}"' in text, f"the event log has no {event}"
    spark.stop()


def run(phase, urls, wanted):
    """Runs a phase in a process group of its own, with its JVM."""
    process = subprocess.Popen([sys.executable, __file__, phase.__name__, *urls], start_new_session=True)
    try:
        status = process.wait(PATIENCE)
    finally:
        if process.returncode is None:
            os.killpg(process.pid, signal.SIGKILL)
    if status != wanted:
        sys.exit(f"jobs.py: the {phase.__name__} Spark ended with {status}")


if __name__ == "__main__":
    os.environ.setdefault("PYSPARK_SUBMIT_ARGS", "--driver-memory 600m --driver-java-options '-XX:TieredStopAtLevel=1 -XX:+UseSerialGC' pyspark-shell")
    match sys.argv[1:]:
        case []:
            sys.exit(__doc__)
        case ["first", *urls]:
            first(*urls)
        case ["second", *urls]:
            second(*urls)
        case urls:
            run(first, urls, -signal.SIGKILL)
            run(second, urls, 0)
