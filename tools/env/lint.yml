# Formatters and checkers for ./dev lint.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.13
  - clang-format=22
  - clang-tools=22
  - clang-22  # For the built-in headers that clang-tidy reads.
  - ruff
  - mypy
  - psycopg=3  # For its type annotations.
  - shellcheck
