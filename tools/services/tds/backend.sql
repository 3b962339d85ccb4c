-- What every database needs in PostgreSQL, besides the tables of system.sql.
CREATE SCHEMA meta;
CREATE EXTENSION plpython3u;
CREATE COLLATION meta.ci_as (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
CREATE COLLATION meta.ci_ai (provider = icu, locale = 'und-u-ks-level1', deterministic = false);
CREATE SEQUENCE meta.object_id START 1000;
CREATE SEQUENCE meta.rowversion START 2001;

-- Text functions are to see trailing blanks, which this cast would remove.
UPDATE pg_cast SET castfunc = 0, castmethod = 'b' WHERE castsource = 'bpchar'::regtype AND casttarget = 'text'::regtype;

-- An error of this state has SQL Server's number as its detail.
CREATE FUNCTION meta.fail(number int, message text) RETURNS int8 LANGUAGE plpgsql IMMUTABLE
AS $$ BEGIN RAISE SQLSTATE 'TS000' USING MESSAGE = message, DETAIL = number; END $$;

CREATE FUNCTION meta.fit(value int8, low int8, high int8, type text) RETURNS int8 LANGUAGE plpgsql IMMUTABLE STRICT AS $$
BEGIN
  IF value BETWEEN low AND high THEN RETURN value; END IF;
  RETURN meta.fail(8115, format('Arithmetic overflow error converting expression to data type %s.', type));
END $$;

CREATE FUNCTION meta.call(signature text, VARIADIC arguments text[]) RETURNS text LANGUAGE plpython3u IMMUTABLE AS $$
if not SD:
    import sys
    sys.path.insert(0, plpy.execute("SELECT current_setting('meta.python_path') AS path")[0]["path"])
    from tools.services.tds import errors, scalars
    SD.update(call=scalars.call, error=errors.SqlError)
try:
    return SD["call"](signature, arguments)
except SD["error"] as error:
    plpy.error(ascii(error.message)[1:-1], sqlstate="TS000", detail=str(error.number))
$$;

-- The same for a conversion to text, which leaves short ASCII as it is.
CREATE FUNCTION meta.fit_text(signature text, value text, length int) RETURNS text LANGUAGE plpgsql IMMUTABLE STRICT AS $$
BEGIN
  IF octet_length(value) = char_length(value) AND octet_length(value) <= length THEN RETURN value; END IF;
  RETURN meta.call(signature, value);
END $$;

CREATE FUNCTION meta.count_rows(object_id int8) RETURNS int8 LANGUAGE plpgsql AS $$
DECLARE
  counted int8;
BEGIN
  -- The real catalog answers without waiting for the table.
  EXECUTE format('LOCK t%s IN ACCESS SHARE MODE NOWAIT', object_id);
  EXECUTE format('SELECT count(*) FROM t%s', object_id) INTO counted;
  RETURN counted;
EXCEPTION WHEN lock_not_available OR undefined_table THEN
  RETURN 0;
END $$;

CREATE FUNCTION meta.could_lock(key int8, shared bool) RETURNS bool LANGUAGE sql
RETURN NOT EXISTS (
  SELECT FROM pg_locks
  WHERE locktype = 'advisory' AND (classid::int8 << 32 | objid::int8) = key AND granted AND pid <> pg_backend_pid()
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
    AND NOT (shared AND mode = 'ShareLock'));
