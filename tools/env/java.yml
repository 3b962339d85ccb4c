# Java and Maven, for the servers of ./dev test --cluster that come as jars: see tools/services/maven.py.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - openjdk=17
  - maven=3.9
