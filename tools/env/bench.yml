# The server and the interpreter for ./dev bench. The peers are in bench.txt.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  - postgresql=18
  - psycopg=3
