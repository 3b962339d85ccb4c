# The MySQL server and mysqldump, for the end-to-end tests. They need other versions of Abseil and Protobuf than pyarrow does.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - mysql-server=9
  - mysql-client=9
