# Formatters and checkers for ./dev lint.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.13
  - clang-format=22
  - clang-tools=22
  - ruff
  - mypy
  - shellcheck
