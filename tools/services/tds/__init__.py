"""A small, strict stand-in for SQL Server, and a client for it or for a real one.

It judges the wire, not the T-SQL: it parses a subset of that language, refuses the rest, and has PostgreSQL keep the
rows. Start with server.py. PostgreSQL imports convert.py and scalars.py too, so this file imports nothing.
"""
