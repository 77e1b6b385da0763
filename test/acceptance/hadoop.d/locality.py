"""locality.py FILE HOST...: Spark must prefer those hosts for each block of the file."""
import os
import sys

from pyspark.sql import SparkSession

os.environ.setdefault("PYSPARK_SUBMIT_ARGS", "--driver-memory 600m --driver-java-options -XX:TieredStopAtLevel=1 pyspark-shell")
spark = SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false").getOrCreate()
path, hosts = sys.argv[1], sorted(sys.argv[2:])
by_rdd = spark.sparkContext._jsc.textFile(path, 1).rdd().firstParent(spark._jvm.scala.reflect.ClassTag.Any())
by_sql = spark.read.text(path)._jdf.queryExecution().sparkPlan().inputRDD()
for rdd in by_rdd, by_sql:
    assert len(rdd.partitions()) > 0
    for partition in rdd.partitions():
        preferred = sorted(rdd.preferredLocations(partition).mkString(" ").split())
        assert preferred == hosts, f"{rdd.toString()} prefers {preferred}"
spark.stop()
