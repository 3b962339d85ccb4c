# The MySQL server for the end-to-end tests. It needs other versions of Abseil and Protobuf than pyarrow does.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - mysql-server=9
