"""Real servers on loopback, for tests, benchmarks and use by hand.

Each service is a module with a context manager that yields the running server and stops it on the way out. To add
one, write its configuration into a `scratch_directory()`, start it with `serve()`, and give it a fixture in
tests/e2e/conftest.py; process.py takes care of ports, root and clean-up.
"""
