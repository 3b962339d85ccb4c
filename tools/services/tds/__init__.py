"""A small, strict stand-in for SQL Server, and a client for it or for a real one.

It judges the wire, not the T-SQL: it parses a subset of that language, refuses the rest, and has PostgreSQL keep the
rows.

    for tests    server, script, browser; database, client and freebcp work with any server
    the wire     conversation, packets, login, reply, tokens, rows, payloads
    values       sql_types, collations, temporal, convert, scalars, storage
    parsing      lexer and parse_*, into syntax and statements
    translating  translate, scope, values, operators, functions
    running      interpreter, session, definitions, changes, bulk, procedures
    PostgreSQL   engine, pool, backend, catalog, and the two .sql files

PostgreSQL imports scalars.py too, so this file imports nothing.
"""
