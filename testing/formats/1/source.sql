SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA "canal_pg$canal_example";
ALTER SCHEMA "canal_pg$canal_example" OWNER TO postgres;
COMMENT ON SCHEMA "canal_pg$canal_example" IS 'DDL capture for Canal PG''s slot canal_example; bin/canal drop removes it. Format 1, script cb2a2611';
CREATE FUNCTION "canal_pg$canal_example".after_command(tag text, statement text, respells boolean) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM review(root, kind, resync, index_name, tag, statement)
    FROM (
        WITH RECURSIVE command AS (
            SELECT d.classid, d.objid, d.command_tag, c.relkind, c.relname, c.reltype, c.relispartition
            FROM pg_event_trigger_ddl_commands() d
            LEFT JOIN pg_class c ON d.classid = 'pg_class'::regclass AND c.oid = d.objid
            WHERE d.schema_name IS DISTINCT FROM 'pg_temp'
        ), heir(relid) AS (
            SELECT objid FROM command WHERE relkind = 'r' AND command_tag = 'ALTER TABLE'
            UNION
            SELECT i.inhrelid FROM heir JOIN pg_inherits i ON i.inhparent = heir.relid
        ), touched(relid, kind, resync, index_name) AS (
            SELECT objid, CASE WHEN command_tag LIKE 'ALTER %' OR relispartition THEN 'ALTER' ELSE 'CREATE' END,
                   command_tag IN ('CREATE TABLE AS', 'SELECT INTO'), NULL::name
            FROM command WHERE relkind IN ('r', 'p')
            UNION ALL
            SELECT i.indrelid, CASE tag WHEN 'CREATE INDEX' THEN 'CINDEX' END, false,
                   CASE tag WHEN 'CREATE INDEX' THEN relname END
            FROM command JOIN pg_index i ON i.indexrelid = objid WHERE relkind IN ('i', 'I')
            UNION ALL
            SELECT k.conrelid, 'ALTER', false, NULL
            FROM command JOIN pg_constraint k ON k.oid = objid WHERE classid = 'pg_constraint'::regclass
            UNION ALL
            SELECT c.oid, NULL, false, NULL
            FROM command JOIN pg_class c ON c.relnamespace = objid
            WHERE classid = 'pg_namespace'::regclass AND command_tag = 'ALTER SCHEMA' AND c.relkind IN ('r', 'p')
            UNION ALL
            SELECT users_of(coalesce(reltype, objid)), NULL, respells, NULL
            FROM command WHERE classid = 'pg_type'::regclass OR relkind = 'c'
            UNION ALL
            SELECT relid, NULL, false, NULL FROM heir
            UNION ALL
            SELECT root, NULL, false, NULL FROM known WHERE rewritten
        )
        SELECT coalesce(pg_partition_root(relid)::oid, relid) AS root, max(kind) AS kind, bool_or(resync) AS resync,
               max(index_name::text)::name AS index_name
        FROM touched GROUP BY 1 ORDER BY 2, 1) touched;
END $$;
ALTER FUNCTION "canal_pg$canal_example".after_command(tag text, statement text, respells boolean) OWNER TO postgres;
CREATE FUNCTION "canal_pg$canal_example".after_drop(tag text, statement text) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM erase(d.objid, d.schema_name, d.object_name, statement)
    FROM (SELECT * FROM pg_event_trigger_dropped_objects() d
          WHERE d.object_type = 'table' AND NOT d.is_temporary AND NOT starts_with(d.schema_name, E'canal_pg\x24')
            AND NOT EXISTS (SELECT FROM known k WHERE k.relid = d.objid AND k.root <> d.objid) OFFSET 0) d;
    -- What is left has lost a partition, an index or, by a cascade, a column.
    PERFORM review(root, kind, resync, index_name, tag, statement)
    FROM (SELECT DISTINCT k.root, d.object_type = 'table' AS resync,
                 CASE WHEN d.object_type = 'index' AND d.original THEN 'DINDEX' END AS kind,
                 CASE WHEN d.object_type = 'index' AND d.original THEN k.name END AS index_name
          FROM pg_event_trigger_dropped_objects() d
          JOIN known k ON (k.schema_name, k.name) = (d.address_names[1]::name, d.address_names[2]::name)
          WHERE d.object_type IN ('table', 'index', 'table column') AND NOT d.is_temporary
          ORDER BY 2 DESC, 3) touched;
END $$;
ALTER FUNCTION "canal_pg$canal_example".after_drop(tag text, statement text) OWNER TO postgres;
CREATE FUNCTION "canal_pg$canal_example".alter_any(publications name[], verb text, target oid) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    timeout interval := nullif(current_setting('statement_timeout')::interval, '0');
    deadline timestamptz := least(clock_timestamp() + '1s', statement_timestamp() + timeout / 2);
    publication name;
BEGIN
    LOOP
        FOREACH publication IN ARRAY publications LOOP
            IF try_alter(publication, verb, target) THEN
                RETURN;
            END IF;
        END LOOP;
        IF clock_timestamp() > deadline THEN
            RAISE 'other transactions hold the table, or publication %', array_to_string(publications, ' and ');
        END IF;
        PERFORM pg_sleep(0.02);
    END LOOP;
END $$;
ALTER FUNCTION "canal_pg$canal_example".alter_any(publications name[], verb text, target oid) OWNER TO postgres;
CREATE FUNCTION "canal_pg$canal_example".columns_of(target oid) RETURNS text[]
    LANGUAGE plpgsql
    AS $$
BEGIN
    RETURN (
        SELECT coalesce(array_agg(ARRAY[
                   a.attname::text, format_type(a.atttypid, a.atttypmod), (NOT a.attnotnull)::text,
                   EXISTS (SELECT FROM pg_index i
                           WHERE i.indrelid = c.oid AND a.attnum = ANY (i.indkey[0:i.indnkeyatts - 1])
                             AND CASE c.relreplident WHEN 'i' THEN i.indisreplident
                                                     WHEN 'd' THEN i.indisprimary AND i.indimmediate
                                                     WHEN 'f' THEN i.indisprimary END)::text,
                   (a.attgenerated <> '')::text, a.attnum::text] ORDER BY a.attnum), '{}')
        FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid
        WHERE c.oid = target AND a.attnum > 0 AND NOT a.attisdropped);
END $$;
ALTER FUNCTION "canal_pg$canal_example".columns_of(target oid) OWNER TO postgres;
CREATE FUNCTION "canal_pg$canal_example".erase(target oid, in_schema name, named name, statement text) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    entry ddl;
BEGIN
    entry.kind := 'ERASE';
    entry.relid := target;
    entry.schema_name := in_schema;
    entry.table_name := named;
    entry.statement := statement;
    PERFORM report(entry);
    DELETE FROM known WHERE root = target;
END $$;
ALTER FUNCTION "canal_pg$canal_example".erase(target oid, in_schema name, named name, statement text) OWNER TO postgres;
CREATE FUNCTION "canal_pg$canal_example".family(target oid) RETURNS oid[]
    LANGUAGE plpgsql
    AS $$
BEGIN
    RETURN ARRAY(
        WITH RECURSIVE member(relid) AS (
            SELECT target
            UNION ALL
            SELECT c.oid FROM member m JOIN pg_inherits i ON i.inhparent = m.relid JOIN pg_class c ON c.oid = i.inhrelid
            WHERE c.relispartition AND c.relkind IN ('r', 'p'))
        SELECT relid FROM member);
END $$;
ALTER FUNCTION "canal_pg$canal_example".family(target oid) OWNER TO postgres;
CREATE FUNCTION "canal_pg$canal_example".has_rows(target oid) RETURNS boolean
    LANGUAGE sql
    AS $$
    SELECT pg_relation_size(target) > 0 OR cardinality(family(target)) > 1
$$;
ALTER FUNCTION "canal_pg$canal_example".has_rows(target oid) OWNER TO postgres;
CREATE FUNCTION "canal_pg$canal_example".is_public(target oid) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
BEGIN
    RETURN ARRAY[]::name[] = '{}' OR (
        EXISTS (SELECT FROM pg_publication p, pg_get_publication_tables(p.pubname::text) t
                WHERE p.pubname = ANY (ARRAY[]::name[]) AND t.relid = ANY (family(target)))
        AND NOT EXISTS (SELECT FROM pg_publication_rel r JOIN pg_publication p ON p.oid = r.prpubid
                        WHERE p.pubname = ANY (ARRAY[]::name[]) AND r.prrelid = target AND to_jsonb(r) ->> 'prattrs' IS NOT NULL));
END $$;
ALTER FUNCTION "canal_pg$canal_example".is_public(target oid) OWNER TO postgres;
CREATE FUNCTION "canal_pg$canal_example".is_retyped(before text[], after text[]) RETURNS boolean
    LANGUAGE sql
    AS $$
    SELECT EXISTS (
        SELECT FROM generate_subscripts(before, 1) b JOIN generate_subscripts(after, 1) a ON before[b][6] = after[a][6]
        WHERE regexp_replace(replace(before[b][2], 'character varying', 'text'), '\([^)]*\)', '')
           <> regexp_replace(replace(after[a][2], 'character varying', 'text'), '\([^)]*\)', ''))
$$;
ALTER FUNCTION "canal_pg$canal_example".is_retyped(before text[], after text[]) OWNER TO postgres;
CREATE FUNCTION "canal_pg$canal_example".key_of(columns text[]) RETURNS text[]
    LANGUAGE sql
    AS $$
    SELECT ARRAY(SELECT columns[i][1] FROM generate_subscripts(columns, 1) i WHERE columns[i][4] = 'true')
$$;
ALTER FUNCTION "canal_pg$canal_example".key_of(columns text[]) OWNER TO postgres;
CREATE FUNCTION "canal_pg$canal_example".on_ddl() RETURNS event_trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'canal_pg$canal_example', 'pg_temp'
    SET standard_conforming_strings TO 'on'
    SET quote_all_identifiers TO 'off'
    SET transform_null_equals TO 'off'
    SET "plpgsql.extra_errors" TO 'none'
    SET "plpgsql.extra_warnings" TO 'none'
    SET client_min_messages TO 'error'
    SET lock_timeout TO '1s'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
DECLARE
    callers text;
    statement text;
BEGIN
    -- Each caller has a line. The query of one that runs DDL for the client is not that DDL.
    GET DIAGNOSTICS callers = PG_CONTEXT;
    IF strpos(callers, E'\n') = 0 THEN
        statement := sent_alone(current_query());
    END IF;
    IF TG_EVENT = 'table_rewrite' THEN
        UPDATE known SET rewritten = true WHERE relid = pg_event_trigger_table_rewrite_oid();
    ELSIF TG_EVENT = 'ddl_command_end' THEN
        -- Only its words tell whether an ALTER TYPE has changed how the stored values are spelt.
        PERFORM after_command(TG_TAG, statement,
            TG_TAG = 'ALTER TYPE' AND current_query() || callers ~* '\mRENAME\M.*\mVALUE\M|\m(ADD|DROP)\M.*\mATTRIBUTE\M');
    ELSIF TG_TAG NOT IN ('ALTER TABLE', 'ALTER TYPE', 'ALTER PUBLICATION') THEN
        PERFORM after_drop(TG_TAG, statement);
    END IF;
EXCEPTION WHEN OTHERS THEN
    RAISE LOG 'Canal PG could not report this %: %', TG_TAG, SQLERRM;
END $$;
ALTER FUNCTION "canal_pg$canal_example".on_ddl() OWNER TO postgres;
CREATE FUNCTION "canal_pg$canal_example".publish(target oid, refresh boolean, OUT widened boolean, OUT inserts_only boolean, OUT problem text) RETURNS record
    LANGUAGE plpgsql
    AS $_$
DECLARE
    members oid[] := family(target);
    present name[] := ARRAY(
        SELECT p.pubname FROM pg_publication_rel r JOIN pg_publication p ON p.oid = r.prpubid
        WHERE r.prrelid = target AND p.pubname = ANY (ARRAY[E'canal_example', E'canal_example\x241', E'canal_example\x242', E'canal_example\x243', E'canal_example\x244', E'canal_example\x245', E'canal_example\x246', E'canal_example\x247', E'canal_example\x248']::name[] || ARRAY[E'canal_example\x24inserts', E'canal_example\x24inserts\x241', E'canal_example\x24inserts\x242', E'canal_example\x24inserts\x243', E'canal_example\x24inserts\x244', E'canal_example\x24inserts\x245', E'canal_example\x24inserts\x246', E'canal_example\x24inserts\x247', E'canal_example\x24inserts\x248']::name[]));
    wanted name[];
    lanes name[];
BEGIN
    widened := false;
    IF NOT false THEN
        RETURN;
    END IF;
    inserts_only := EXISTS (
        SELECT FROM pg_class c WHERE c.oid = ANY (members) AND (c.relkind = 'r' OR c.oid = target) AND NOT CASE c.relreplident
WHEN 'f' THEN NOT EXISTS (
    SELECT FROM pg_attribute a WHERE a.attrelid = c.oid AND a.attgenerated = 'v' AND NOT a.attisdropped)
ELSE EXISTS (
    SELECT FROM pg_index i
    WHERE i.indrelid = c.oid AND i.indisvalid AND i.indimmediate
      AND CASE c.relreplident WHEN 'd' THEN i.indisprimary WHEN 'i' THEN i.indisreplident END)
END);
    wanted := CASE WHEN inserts_only THEN ARRAY[E'canal_example\x24inserts', E'canal_example\x24inserts\x241', E'canal_example\x24inserts\x242', E'canal_example\x24inserts\x243', E'canal_example\x24inserts\x244', E'canal_example\x24inserts\x245', E'canal_example\x24inserts\x246', E'canal_example\x24inserts\x247', E'canal_example\x24inserts\x248']::name[] ELSE ARRAY[E'canal_example', E'canal_example\x241', E'canal_example\x242', E'canal_example\x243', E'canal_example\x244', E'canal_example\x245', E'canal_example\x246', E'canal_example\x247', E'canal_example\x248']::name[] END;
    -- This is what lets the application go on updating, so it stands even if the rest fails.
    PERFORM alter_any(ARRAY[pubname], 'DROP', prrelid)
    FROM (SELECT p.pubname, r.prrelid FROM pg_publication_rel r JOIN pg_publication p ON p.oid = r.prpubid
          WHERE inserts_only AND r.prrelid = ANY (members) AND p.pubname = ANY (ARRAY[E'canal_example', E'canal_example\x241', E'canal_example\x242', E'canal_example\x243', E'canal_example\x244', E'canal_example\x245', E'canal_example\x246', E'canal_example\x247', E'canal_example\x248']::name[]) OFFSET 0) harmful;
    BEGIN
        IF present && wanted THEN
            IF refresh AND wanted[1] = ANY (present) THEN
                PERFORM alter_any(wanted[1:1], 'DROP', target), alter_any(wanted[1:1], 'ADD', target);
            END IF;
        -- The patterns never miss a table that the daemon's filter includes.
        ELSIF present <> '{}' OR EXISTS (
            SELECT FROM pg_class t JOIN pg_namespace n ON n.oid = t.relnamespace, concat(n.nspname, '.', t.relname) AS q
            WHERE t.oid = target
              AND (q COLLATE "C" !~ '^[ -~]*$' OR q COLLATE "C" ~* E'^(?:.*\x5c..*)\x24' AND q COLLATE "C" !~* E'^\x24')
              AND NOT EXISTS (SELECT FROM pg_class WHERE oid = ANY (members) AND relpersistence <> 'p'))
        THEN
            -- A transaction keeps to one lane, and different ones start at different lanes.
            lanes := ARRAY(SELECT pubname FROM pg_publication WHERE pubname = ANY (wanted[2:])
                           ORDER BY (array_position(wanted, pubname) + txid_current()) % (cardinality(wanted) - 1));
            PERFORM alter_any(coalesce(nullif(lanes, '{}'), wanted[1:1]), 'ADD', target);
            widened := present = '{}' OR NOT inserts_only;
        END IF;
    EXCEPTION WHEN OTHERS THEN
        problem := SQLERRM;
    END;
EXCEPTION WHEN OTHERS THEN
    problem := SQLERRM;
END $_$;
ALTER FUNCTION "canal_pg$canal_example".publish(target oid, refresh boolean, OUT widened boolean, OUT inserts_only boolean, OUT problem text) OWNER TO postgres;
CREATE FUNCTION "canal_pg$canal_example".remember(target oid) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    members oid[] := family(target);
    present known[] := ARRAY(
        SELECT (n.nspname, c.relname, c.oid, target, c.relnatts,
                CASE c.oid WHEN target THEN columns_of(target) END, false)::known
        FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.oid = ANY (members)
        UNION ALL
        SELECT (n.nspname, c.relname, NULL, target, NULL, NULL, false)::known
        FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid JOIN pg_namespace n ON n.oid = c.relnamespace
        WHERE i.indrelid = ANY (members));
BEGIN
    DELETE FROM known WHERE (schema_name, name) IN (
        SELECT schema_name, name FROM known WHERE root = target EXCEPT SELECT schema_name, name FROM unnest(present));
    INSERT INTO known SELECT * FROM unnest(present) EXCEPT SELECT * FROM known WHERE root = target
    ON CONFLICT (schema_name, name) DO UPDATE
    SET (relid, root, column_count, columns, rewritten) =
        (excluded.relid, excluded.root, excluded.column_count, excluded.columns, false);
END $$;
ALTER FUNCTION "canal_pg$canal_example".remember(target oid) OWNER TO postgres;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE "canal_pg$canal_example".ddl (
    kind text NOT NULL,
    relid oid NOT NULL,
    schema_name name NOT NULL,
    table_name name NOT NULL,
    old_schema name,
    old_name name,
    index_name name,
    columns text[],
    old_columns text[],
    primary_key text[],
    members text[],
    resync boolean NOT NULL,
    inserts_only boolean,
    problem text,
    statement text,
    statement_id bigint NOT NULL
);
ALTER TABLE ONLY "canal_pg$canal_example".ddl REPLICA IDENTITY FULL;
ALTER TABLE "canal_pg$canal_example".ddl OWNER TO postgres;
CREATE FUNCTION "canal_pg$canal_example".report(entry "canal_pg$canal_example".ddl) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    written tid;
BEGIN
    entry.resync := entry.resync IS TRUE OR entry.problem IS NOT NULL;
    entry.statement_id := extract(epoch FROM statement_timestamp()) * 1000000;
    INSERT INTO ddl SELECT entry.* RETURNING ctid INTO written;
    DELETE FROM ddl WHERE ctid = written;
END $$;
ALTER FUNCTION "canal_pg$canal_example".report(entry "canal_pg$canal_example".ddl) OWNER TO postgres;
CREATE TABLE "canal_pg$canal_example".known (
    schema_name name NOT NULL,
    name name NOT NULL,
    relid oid,
    root oid NOT NULL,
    column_count smallint,
    columns text[],
    rewritten boolean NOT NULL
);
ALTER TABLE "canal_pg$canal_example".known OWNER TO postgres;
CREATE FUNCTION "canal_pg$canal_example".review(target oid, kind text, resync boolean, index_name name, tag text, statement text, parent "canal_pg$canal_example".known DEFAULT NULL::"canal_pg$canal_example".known) RETURNS void
    LANGUAGE plpgsql
    AS $_$
DECLARE
    entry ddl;
    was known;
    members oid[] := family(target);
    attached oid[] := '{}';
    detached oid[] := '{}';
    moved record;
    other known;
BEGIN
    SELECT c.oid, n.nspname, c.relname INTO entry.relid, entry.schema_name, entry.table_name
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.oid = target AND c.relkind IN ('r', 'p') AND c.relpersistence <> 't' AND NOT c.relispartition AND c.oid >= 16384
AND n.nspname <> 'information_schema' AND NOT starts_with(n.nspname, 'canal_pg$');
    IF NOT FOUND THEN
        RETURN;
    END IF;
    SELECT * INTO was FROM known WHERE relid = target AND root = target;
    IF tag = 'ALTER TABLE' AND kind IS DISTINCT FROM 'CREATE' THEN
        attached := ARRAY(SELECT unnest(members) EXCEPT SELECT relid FROM known WHERE root = target);
        detached := ARRAY(SELECT k.relid FROM known k JOIN pg_class c ON c.oid = k.relid
                          WHERE k.root = target AND k.relid <> target AND NOT c.relispartition);
    END IF;
    -- Before 15, a reader goes on leaving out a table that it has seen unpublished until some publication changes.
    moved := publish(target, attached <> '{}' AND current_setting('server_version_num')::int < 150000);
    entry.problem := moved.problem;
    entry.inserts_only := moved.inserts_only;
    entry.statement := CASE WHEN is_public(target) THEN statement END;
    entry.old_columns := was.columns;
    entry.old_schema := parent.schema_name;
    entry.old_name := parent.name;
    entry.index_name := index_name;
    BEGIN
        entry.columns := columns_of(target);
        entry.primary_key := ARRAY(
            SELECT a.attname::text FROM pg_constraint k
            JOIN pg_attribute a ON a.attrelid = k.conrelid AND a.attnum = ANY (k.conkey)
            WHERE k.conrelid = target AND k.contype = 'p' ORDER BY a.attnum);
        -- decoderbufs names a partition and says no more of it.
        entry.members := ARRAY(
            SELECT ARRAY[n.nspname::text, c.relname::text, (c.relreplident = 'f')::text,
                         (key_of(columns_of(c.oid)) @> key_of(entry.columns))::text]
            FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
            WHERE true AND c.oid = ANY (members) AND c.relkind = 'r');
        entry.resync := resync OR attached <> '{}' OR detached <> '{}' OR (moved.widened AND has_rows(target))
            OR EXISTS (SELECT FROM known WHERE root = target AND rewritten)
            OR (tag = 'ALTER TABLE' AND is_retyped(was.columns, entry.columns) AND has_rows(target))
            -- A new column's default reaches the rows that are there with no rewrite.
            OR EXISTS (SELECT FROM known k JOIN pg_attribute a ON a.attrelid = k.relid AND a.attnum > k.column_count
                       WHERE k.root = target AND CASE WHEN a.atthasmissing THEN has_rows(k.relid) END);
        IF (was.schema_name, was.name) <> (entry.schema_name, entry.table_name) THEN
            kind := 'RENAME';
            entry.old_schema := was.schema_name;
            entry.old_name := was.name;
        ELSIF kind IS NULL AND (entry.resync OR entry.problem IS NOT NULL OR entry.columns <> was.columns) THEN
            kind := 'ALTER';
        END IF;
        FOR other IN SELECT * FROM known WHERE relid = ANY (attached) AND relid = root LOOP
            PERFORM erase(other.relid, other.schema_name, other.name, statement);
        END LOOP;
        PERFORM remember(target);
    EXCEPTION WHEN OTHERS THEN
        kind := coalesce(kind, 'ALTER');
        entry.problem := SQLERRM;
    END;
    IF kind IS NOT NULL THEN
        entry.kind := kind;
        PERFORM report(entry);
    END IF;
    PERFORM review(relid, 'CREATE', true, NULL, tag, statement, was) FROM unnest(detached) AS relid;
END $_$;
ALTER FUNCTION "canal_pg$canal_example".review(target oid, kind text, resync boolean, index_name name, tag text, statement text, parent "canal_pg$canal_example".known) OWNER TO postgres;
CREATE FUNCTION "canal_pg$canal_example".sent_alone(query text) RETURNS text
    LANGUAGE sql
    AS $_$
    SELECT CASE WHEN octet_length(query) > 1048576 THEN NULL
                WHEN bare !~ ';' THEN bare
                WHEN bare ~ '--|/\*|[\\$]' THEN NULL
                WHEN regexp_replace(bare, '''[^'']*''|"[^"]*"', '', 'g') !~ ';' THEN bare END
    FROM btrim(query, E'; \t\r\n') AS bare
$_$;
ALTER FUNCTION "canal_pg$canal_example".sent_alone(query text) OWNER TO postgres;
CREATE FUNCTION "canal_pg$canal_example".try_alter(publication name, verb text, target oid) RETURNS boolean
    LANGUAGE plpgsql
    SET lock_timeout TO '1ms'
    AS $$
BEGIN
    EXECUTE format('ALTER PUBLICATION %I %s TABLE ONLY %s', publication, verb, target::regclass);
    RETURN true;
EXCEPTION WHEN lock_not_available THEN
    RETURN false;
END $$;
ALTER FUNCTION "canal_pg$canal_example".try_alter(publication name, verb text, target oid) OWNER TO postgres;
CREATE FUNCTION "canal_pg$canal_example".users_of(type oid) RETURNS SETOF oid
    LANGUAGE sql
    AS $$
    WITH RECURSIVE uses(oid) AS (
        SELECT type
        UNION
        SELECT coalesce(c.reltype, d.objid)
        FROM uses u JOIN pg_depend d ON d.refclassid = 'pg_type'::regclass AND d.refobjid = u.oid
        LEFT JOIN pg_class c ON d.classid = 'pg_class'::regclass AND c.oid = d.objid
        WHERE d.classid IN ('pg_type'::regclass, 'pg_class'::regclass))
    SELECT t.typrelid FROM uses JOIN pg_type t USING (oid)
$$;
ALTER FUNCTION "canal_pg$canal_example".users_of(type oid) OWNER TO postgres;
CREATE TABLE public.t (
    id integer NOT NULL,
    v text,
    n integer
);
ALTER TABLE public.t OWNER TO postgres;
ALTER TABLE ONLY "canal_pg$canal_example".known
    ADD CONSTRAINT known_pkey PRIMARY KEY (schema_name, name);
ALTER TABLE ONLY public.t
    ADD CONSTRAINT t_pkey PRIMARY KEY (id);
CREATE INDEX known_relid ON "canal_pg$canal_example".known USING btree (relid);
CREATE INDEX known_rewritten ON "canal_pg$canal_example".known USING btree (root) WHERE rewritten;
CREATE INDEX known_root ON "canal_pg$canal_example".known USING btree (root);
GRANT USAGE ON SCHEMA "canal_pg$canal_example" TO PUBLIC;
REVOKE ALL ON FUNCTION "canal_pg$canal_example".after_command(tag text, statement text, respells boolean) FROM PUBLIC;
REVOKE ALL ON FUNCTION "canal_pg$canal_example".after_drop(tag text, statement text) FROM PUBLIC;
REVOKE ALL ON FUNCTION "canal_pg$canal_example".alter_any(publications name[], verb text, target oid) FROM PUBLIC;
REVOKE ALL ON FUNCTION "canal_pg$canal_example".columns_of(target oid) FROM PUBLIC;
REVOKE ALL ON FUNCTION "canal_pg$canal_example".erase(target oid, in_schema name, named name, statement text) FROM PUBLIC;
REVOKE ALL ON FUNCTION "canal_pg$canal_example".family(target oid) FROM PUBLIC;
REVOKE ALL ON FUNCTION "canal_pg$canal_example".has_rows(target oid) FROM PUBLIC;
REVOKE ALL ON FUNCTION "canal_pg$canal_example".is_public(target oid) FROM PUBLIC;
REVOKE ALL ON FUNCTION "canal_pg$canal_example".is_retyped(before text[], after text[]) FROM PUBLIC;
REVOKE ALL ON FUNCTION "canal_pg$canal_example".key_of(columns text[]) FROM PUBLIC;
REVOKE ALL ON FUNCTION "canal_pg$canal_example".on_ddl() FROM PUBLIC;
REVOKE ALL ON FUNCTION "canal_pg$canal_example".publish(target oid, refresh boolean, OUT widened boolean, OUT inserts_only boolean, OUT problem text) FROM PUBLIC;
REVOKE ALL ON FUNCTION "canal_pg$canal_example".remember(target oid) FROM PUBLIC;
GRANT SELECT ON TABLE "canal_pg$canal_example".ddl TO PUBLIC;
REVOKE ALL ON FUNCTION "canal_pg$canal_example".report(entry "canal_pg$canal_example".ddl) FROM PUBLIC;
GRANT SELECT ON TABLE "canal_pg$canal_example".known TO PUBLIC;
REVOKE ALL ON FUNCTION "canal_pg$canal_example".review(target oid, kind text, resync boolean, index_name name, tag text, statement text, parent "canal_pg$canal_example".known) FROM PUBLIC;
REVOKE ALL ON FUNCTION "canal_pg$canal_example".sent_alone(query text) FROM PUBLIC;
REVOKE ALL ON FUNCTION "canal_pg$canal_example".try_alter(publication name, verb text, target oid) FROM PUBLIC;
REVOKE ALL ON FUNCTION "canal_pg$canal_example".users_of(type oid) FROM PUBLIC;
CREATE EVENT TRIGGER "canal_example$ddl_command_end" ON ddl_command_end
         WHEN TAG IN ('CREATE TABLE', 'CREATE TABLE AS', 'SELECT INTO', 'CREATE INDEX', 'CREATE SCHEMA', 'ALTER TABLE', 'ALTER INDEX', 'ALTER SCHEMA', 'ALTER TYPE', 'ALTER DOMAIN')
   EXECUTE FUNCTION "canal_pg$canal_example".on_ddl();
ALTER EVENT TRIGGER "canal_example$ddl_command_end" ENABLE ALWAYS;
ALTER EVENT TRIGGER "canal_example$ddl_command_end" OWNER TO postgres;
CREATE EVENT TRIGGER "canal_example$sql_drop" ON sql_drop
   EXECUTE FUNCTION "canal_pg$canal_example".on_ddl();
ALTER EVENT TRIGGER "canal_example$sql_drop" ENABLE ALWAYS;
ALTER EVENT TRIGGER "canal_example$sql_drop" OWNER TO postgres;
CREATE EVENT TRIGGER "canal_example$table_rewrite" ON table_rewrite
   EXECUTE FUNCTION "canal_pg$canal_example".on_ddl();
ALTER EVENT TRIGGER "canal_example$table_rewrite" ENABLE ALWAYS;
ALTER EVENT TRIGGER "canal_example$table_rewrite" OWNER TO postgres;
