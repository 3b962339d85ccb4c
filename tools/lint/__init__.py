"""The checks of ./dev lint."""
