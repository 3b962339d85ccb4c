# The ODBC driver for the end-to-end tests. It needs an older libpq than the PostgreSQL server does.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - psqlodbc=17
