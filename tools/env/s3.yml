# An S3 server, for the end-to-end tests.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - minio-server
