# Spark, an independent reader for ./dev test --cluster and an optional peer for ./dev bench --spark.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pyspark=4
  - openjdk=17
