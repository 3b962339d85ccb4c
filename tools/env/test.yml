# Servers and independent readers for the end-to-end tests.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - postgresql=18
  - postgresql-plpython=18  # For the SQL Server test server.
  - openssl
  - pyarrow=25
  - python-duckdb=1.5
  - psycopg=3
  - pymysql
  - freetds=1.5
  - go-sqlcmd
  - pytest
  - pytest-xdist
  - pytz
  - fastavro
  - cramjam  # Snappy and zstandard for fastavro.
