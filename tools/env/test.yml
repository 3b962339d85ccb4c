# Servers and independent readers for the end-to-end tests.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - postgresql=18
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
