# What it takes to build penstock. Tests, lint and benchmarks have their own files in tools/env/.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gxx=15
  - sysroot_linux-64=2.28
  - cmake>=3.28
  - ninja
  - ccache
  - mold
  - pkg-config
  - libarrow=25
  - libparquet=25
  - libpq=18
  - openssl=3
  - libsqlite>=3.45
  - mariadb-connector-c=3.4
  - freetds=1.5
  - unixodbc=2.3
  - yaml-cpp=0.8
  - cli11=2
  - nlohmann_json=3
  - fast_float=8
  - simdutf
  - libhwy=1
  - libiconv
  - xxhash=0.8
  - gtest
