-- One destination's DDL capture. It runs inside the user's transaction, so it is ordered with the rows and undone
-- with them. DdlTrigger fills in the placeholders, and runs the script again whenever the result has changed.
--
-- Only on_ddl is called from outside. It has its owner's rights, and pins every setting by which a session could
-- change what the functions below it mean.

SET LOCAL search_path = {{schema}};

-- Each row is deleted as soon as it is written: it exists for the WAL. DdlLog reads the columns by name.
CREATE TABLE IF NOT EXISTS ddl (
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
ALTER TABLE ddl REPLICA IDENTITY FULL;

-- Tables, partitions and indexes as they were before the command, which the catalog no longer tells after it. A row
-- changes only under a lock that the command holds anyway. An index goes by its name: REINDEX may swap its OID.
CREATE TABLE IF NOT EXISTS known (
    schema_name name,
    name name,
    relid oid,
    root oid NOT NULL,
    column_count smallint,
    columns text[],
    rewritten boolean NOT NULL,
    PRIMARY KEY (schema_name, name)
);
CREATE INDEX IF NOT EXISTS known_relid ON known (relid);
CREATE INDEX IF NOT EXISTS known_root ON known (root);
CREATE INDEX IF NOT EXISTS known_rewritten ON known (root) WHERE rewritten;

-- A table and its partitions. pg_partition_tree would lock them.
CREATE OR REPLACE FUNCTION family(target oid) RETURNS oid[] LANGUAGE plpgsql AS $$
BEGIN
    RETURN ARRAY(
        WITH RECURSIVE member(relid) AS (
            SELECT target
            UNION ALL
            SELECT c.oid FROM member m JOIN pg_inherits i ON i.inhparent = m.relid JOIN pg_class c ON c.oid = i.inhrelid
            WHERE c.relispartition AND c.relkind IN ('r', 'p'))
        SELECT relid FROM member);
END $$;

-- Name, type, nullable, key, generated and number, for each column in turn.
CREATE OR REPLACE FUNCTION columns_of(target oid) RETURNS text[] LANGUAGE plpgsql AS $$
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

CREATE OR REPLACE FUNCTION key_of(columns text[]) RETURNS text[] LANGUAGE sql AS $$
    SELECT ARRAY(SELECT columns[i][1] FROM generate_subscripts(columns, 1) i WHERE columns[i][4] = 'true')
$$;

CREATE OR REPLACE FUNCTION remember(target oid) RETURNS void LANGUAGE plpgsql AS $$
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

CREATE OR REPLACE FUNCTION has_rows(target oid) RETURNS boolean LANGUAGE sql AS $$
    SELECT pg_relation_size(target) > 0 OR cardinality(family(target)) > 1
$$;

CREATE OR REPLACE FUNCTION try_alter(publication name, verb text, target oid) RETURNS boolean
LANGUAGE plpgsql SET lock_timeout = '1ms' AS $$
BEGIN
    EXECUTE format('ALTER PUBLICATION %I %s TABLE ONLY %s', publication, verb, target::regclass);
    RETURN true;
EXCEPTION WHEN lock_not_available THEN
    RETURN false;
END $$;

-- Alters the first of these publications that no other transaction holds. It polls, since a wait for the lock could
-- close a deadlock, and gives up well before the user's statement would time out.
CREATE OR REPLACE FUNCTION alter_any(publications name[], verb text, target oid) RETURNS void LANGUAGE plpgsql AS $$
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

-- Publishes as much of a table as it can now bear, as ManagedPublications would a moment too late. What is not urgent
-- is left to that: taking out a table that has left the filter, and moving it from a lane to the main publication.
CREATE OR REPLACE FUNCTION publish(target oid, refresh boolean, OUT widened boolean, OUT inserts_only boolean, OUT problem text)
LANGUAGE plpgsql AS $$
DECLARE
    members oid[] := family(target);
    present name[] := ARRAY(
        SELECT p.pubname FROM pg_publication_rel r JOIN pg_publication p ON p.oid = r.prpubid
        WHERE r.prrelid = target AND p.pubname = ANY ({{everything}} || {{inserts}}));
    wanted name[];
    lanes name[];
BEGIN
    widened := false;
    IF NOT {{managed}} THEN
        RETURN;
    END IF;
    inserts_only := EXISTS (
        SELECT FROM pg_class c WHERE c.oid = ANY (members) AND (c.relkind = 'r' OR c.oid = target) AND NOT {{identified}});
    wanted := CASE WHEN inserts_only THEN {{inserts}} ELSE {{everything}} END;

    -- This is what lets the application go on updating, so it stands even if the rest fails.
    PERFORM alter_any(ARRAY[pubname], 'DROP', prrelid)
    FROM (SELECT p.pubname, r.prrelid FROM pg_publication_rel r JOIN pg_publication p ON p.oid = r.prpubid
          WHERE inserts_only AND r.prrelid = ANY (members) AND p.pubname = ANY ({{everything}}) OFFSET 0) harmful;
    BEGIN
        IF present && wanted THEN
            IF refresh AND wanted[1] = ANY (present) THEN
                PERFORM alter_any(wanted[1:1], 'DROP', target), alter_any(wanted[1:1], 'ADD', target);
            END IF;
        -- The patterns never miss a table that the daemon's filter includes.
        ELSIF present <> '{}' OR EXISTS (
            SELECT FROM pg_class t JOIN pg_namespace n ON n.oid = t.relnamespace, concat(n.nspname, '.', t.relname) AS q
            WHERE t.oid = target
              AND (q COLLATE "C" !~ '^[ -~]*$' OR q COLLATE "C" ~* {{white}} AND q COLLATE "C" !~* {{black}})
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
END $$;

-- Whether a table's statements may be shown: not if a publication of the user's keeps it, or some of it, private.
CREATE OR REPLACE FUNCTION is_public(target oid) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    RETURN {{own}} = '{}' OR (
        EXISTS (SELECT FROM pg_publication p, pg_get_publication_tables(p.pubname::text) t
                WHERE p.pubname = ANY ({{own}}) AND t.relid = ANY (family(target)))
        AND NOT EXISTS (SELECT FROM pg_publication_rel r JOIN pg_publication p ON p.oid = r.prpubid
                        WHERE p.pubname = ANY ({{own}}) AND r.prrelid = target AND to_jsonb(r) ->> 'prattrs' IS NOT NULL));
END $$;

-- Whether a column has another type, in which the same bytes may be printed otherwise. Lengths do not count.
CREATE OR REPLACE FUNCTION is_retyped(before text[], after text[]) RETURNS boolean LANGUAGE sql AS $$
    SELECT EXISTS (
        SELECT FROM generate_subscripts(before, 1) b JOIN generate_subscripts(after, 1) a ON before[b][6] = after[a][6]
        WHERE regexp_replace(replace(before[b][2], 'character varying', 'text'), '\([^)]*\)', '')
           <> regexp_replace(replace(after[a][2], 'character varying', 'text'), '\([^)]*\)', ''))
$$;

CREATE OR REPLACE FUNCTION report(entry ddl) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    written tid;
BEGIN
    entry.resync := entry.resync IS TRUE OR entry.problem IS NOT NULL;
    entry.statement_id := extract(epoch FROM statement_timestamp()) * 1000000;
    INSERT INTO ddl SELECT entry.* RETURNING ctid INTO written;
    DELETE FROM ddl WHERE ctid = written;
END $$;

-- Reports a table that a command has touched. With no kind it is reported only if it has changed. The parent is
-- the table that it has just been detached from.
CREATE OR REPLACE FUNCTION review(
    target oid, kind text, resync boolean, index_name name, tag text, statement text, parent known DEFAULT NULL)
RETURNS void LANGUAGE plpgsql AS $$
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
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.oid = target AND {{capturable}};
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
            WHERE {{members}} AND c.oid = ANY (members) AND c.relkind = 'r');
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
END $$;

CREATE OR REPLACE FUNCTION erase(target oid, in_schema name, named name, statement text) RETURNS void
LANGUAGE plpgsql AS $$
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

CREATE OR REPLACE FUNCTION after_drop(tag text, statement text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM erase(d.objid, d.schema_name, d.object_name, statement)
    FROM (SELECT * FROM pg_event_trigger_dropped_objects() d
          WHERE d.object_type = 'table' AND NOT d.is_temporary AND NOT starts_with(d.schema_name, {{prefix}})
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

-- The tables whose values a change of this type may show in: through arrays, domains, ranges and composites.
CREATE OR REPLACE FUNCTION users_of(type oid) RETURNS SETOF oid LANGUAGE sql AS $$
    WITH RECURSIVE uses(oid) AS (
        SELECT type
        UNION
        SELECT coalesce(c.reltype, d.objid)
        FROM uses u JOIN pg_depend d ON d.refclassid = 'pg_type'::regclass AND d.refobjid = u.oid
        LEFT JOIN pg_class c ON d.classid = 'pg_class'::regclass AND c.oid = d.objid
        WHERE d.classid IN ('pg_type'::regclass, 'pg_class'::regclass))
    SELECT t.typrelid FROM uses JOIN pg_type t USING (oid)
$$;

CREATE OR REPLACE FUNCTION after_command(tag text, statement text, respells boolean) RETURNS void
LANGUAGE plpgsql AS $$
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

-- The client's text, if it is one statement and so has no neighbour's password in it. Quotes are looked through only
-- where there is no comment, escape or dollar to make their ends uncertain.
CREATE OR REPLACE FUNCTION sent_alone(query text) RETURNS text LANGUAGE sql AS $$
    SELECT CASE WHEN octet_length(query) > 1048576 THEN NULL
                WHEN bare !~ ';' THEN bare
                WHEN bare ~ '--|/\*|[\\$]' THEN NULL
                WHEN regexp_replace(bare, '''[^'']*''|"[^"]*"', '', 'g') !~ ';' THEN bare END
    FROM btrim(query, E'; \t\r\n') AS bare
$$;

CREATE OR REPLACE FUNCTION on_ddl() RETURNS event_trigger LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, {{schema}}, pg_temp
SET standard_conforming_strings = on
SET quote_all_identifiers = off
SET transform_null_equals = off
SET plpgsql.extra_errors = none
SET plpgsql.extra_warnings = none
SET client_min_messages = error
SET lock_timeout = '1s'
SET enable_seqscan = off
SET jit = off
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

DO $$
DECLARE
    grantee text;
BEGIN
    -- Default privileges may have let others write here. Everyone may read, or their pg_dump would fail.
    FOR grantee IN
        SELECT DISTINCT CASE a.grantee WHEN 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END
        FROM pg_default_acl d, aclexplode(d.defaclacl) a WHERE a.grantee::regrole::text <> quote_ident(current_user)
        UNION SELECT 'PUBLIC'
    LOOP
        EXECUTE format('REVOKE ALL ON SCHEMA %1$I FROM %2$s; REVOKE ALL ON ALL TABLES IN SCHEMA %1$I FROM %2$s;
                        REVOKE ALL ON ALL FUNCTIONS IN SCHEMA %1$I FROM %2$s', current_schema(), grantee);
    END LOOP;
END $$;
GRANT USAGE ON SCHEMA {{schema}} TO PUBLIC;
GRANT SELECT ON ddl, known TO PUBLIC;
