# The server and the interpreter for ./dev bench. The peers are in bench.txt, and MySQL in mysql.yml.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  - postgresql=18
  - psycopg=3
  - pymysql
