-- The catalog, in T-SQL. Table N is tN in PostgreSQL, and its columns are c1, c2 and so on.
-- A temporary table's schema is minus its session's ID.
CREATE TABLE meta.schemas (schema_id int, name sysname)
GO
CREATE TABLE meta.objects (
  object_id int, name sysname, schema_id int, parent_object_id int, type char(2), definition nvarchar(max),
  is_not_trusted bit, referenced_object_id int, delete_action tinyint, is_instead bit)
GO
CREATE TABLE meta.columns (
  object_id int, column_id int, name sysname, type_name sysname, length int, system_type_id tinyint, user_type_id int,
  max_length smallint, precision tinyint, scale tinyint, collation_name sysname, is_nullable bit, is_identity bit,
  is_computed bit, default_sql nvarchar(max))
GO
CREATE TABLE meta.indexes (key_id int, object_id int, index_id int, name sysname, kind sysname)
GO
CREATE TABLE meta.index_columns (key_id int, key_ordinal tinyint, column_id int, is_descending_key bit)
GO
CREATE TABLE sys.types (name sysname, system_type_id tinyint, user_type_id int, declaration sysname)
GO
-- These three have no effect. A test fills them to see what the client does.
CREATE TABLE sys.masked_columns (object_id int, name sysname, is_masked bit)
GO
CREATE TABLE sys.security_policies (object_id int, is_enabled bit)
GO
CREATE TABLE sys.security_predicates (object_id int, target_object_id int, predicate_type int)
GO
CREATE VIEW sys.schemas AS SELECT name, schema_id FROM meta.schemas
GO
CREATE VIEW sys.objects AS
SELECT name, object_id, schema_id, parent_object_id, type, CAST(0 AS bit) AS is_ms_shipped
FROM meta.objects WHERE schema_id > 0
GO
CREATE VIEW sys.tables AS SELECT * FROM sys.objects WHERE type = 'U'
GO
CREATE VIEW sys.views AS SELECT * FROM sys.objects WHERE type = 'V'
GO
CREATE VIEW sys.columns AS
SELECT object_id, name, column_id, system_type_id, user_type_id, max_length, precision, scale, collation_name,
  is_nullable, is_identity, is_computed, IIF(default_sql IS NULL OR is_identity = 1, 0, object_id) AS default_object_id,
  0 AS rule_object_id, CAST(IIF(length = 0, 0, 1) AS bit) AS is_ansi_padded, CAST(0 AS bit) AS is_column_set
FROM meta.columns
GO
CREATE VIEW sys.indexes AS
SELECT object_id, name, index_id, CAST(IIF(index_id = 1, 1, 2) AS tinyint) AS type,
  CAST(IIF(kind = 'INDEX', 0, 1) AS bit) AS is_unique, CAST(IIF(kind = 'PRIMARY KEY', 1, 0) AS bit) AS is_primary_key
FROM meta.indexes
UNION ALL
SELECT object_id, NULL, 0, CAST(0 AS tinyint), CAST(0 AS bit), CAST(0 AS bit) FROM sys.tables
WHERE object_id NOT IN (SELECT object_id FROM meta.indexes WHERE index_id = 1)
GO
CREATE VIEW sys.index_columns AS
SELECT object_id, index_id, column_id, key_ordinal, is_descending_key
FROM meta.indexes AS i JOIN meta.index_columns AS c ON c.key_id = i.key_id
GO
CREATE VIEW sys.partitions AS
SELECT object_id, index_id, 1 AS partition_number, COUNT_ROWS(object_id) AS rows FROM sys.indexes
GO
CREATE VIEW sys.triggers AS
SELECT name, object_id, parent_object_id AS parent_id, CAST(0 AS bit) AS is_disabled, is_instead AS is_instead_of_trigger
FROM meta.objects WHERE type = 'TR'
GO
CREATE VIEW sys.check_constraints AS
SELECT name, object_id, parent_object_id, CAST(0 AS bit) AS is_disabled, is_not_trusted FROM meta.objects WHERE type = 'C'
GO
CREATE VIEW sys.foreign_keys AS
SELECT name, object_id, parent_object_id, referenced_object_id, CAST(0 AS bit) AS is_disabled, is_not_trusted,
  delete_action AS delete_referential_action
FROM meta.objects WHERE type = 'F'
GO
CREATE VIEW information_schema.tables AS
SELECT SCHEMA_NAME(schema_id) AS TABLE_SCHEMA, name AS TABLE_NAME, IIF(type = 'U', 'BASE TABLE', 'VIEW') AS TABLE_TYPE
FROM sys.objects WHERE type IN ('U', 'V')
