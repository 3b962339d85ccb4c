"""Developer tooling behind ./dev."""
