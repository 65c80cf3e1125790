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
CREATE SCHEMA canal_apply;
ALTER SCHEMA canal_apply OWNER TO postgres;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE canal_apply.format (
    version integer
);
ALTER TABLE canal_apply.format OWNER TO postgres;
CREATE TABLE canal_apply.positions (
    subscription text NOT NULL,
    source text NOT NULL,
    system_id bigint NOT NULL,
    gtid text NOT NULL COLLATE pg_catalog."C"
);
ALTER TABLE canal_apply.positions OWNER TO postgres;
CREATE TABLE canal_apply.staged (
    subscription text NOT NULL,
    source text NOT NULL,
    gtid text NOT NULL COLLATE pg_catalog."C",
    entries bytea NOT NULL
);
ALTER TABLE ONLY canal_apply.staged ALTER COLUMN entries SET STORAGE EXTERNAL;
ALTER TABLE canal_apply.staged OWNER TO postgres;
CREATE TABLE canal_apply.tables (
    subscription text NOT NULL,
    source text NOT NULL,
    origin text NOT NULL,
    name text NOT NULL,
    complete boolean,
    wrote boolean DEFAULT false NOT NULL,
    origin_oid bigint
);
ALTER TABLE canal_apply.tables OWNER TO postgres;
INSERT INTO canal_apply.format VALUES (1);
INSERT INTO canal_apply.positions VALUES ('example@apply', 'master', 7723331864542935775, '00000000-00000000019BD0E0-FFFFFFFFFFFF-00000000');
INSERT INTO canal_apply.tables VALUES ('example@apply', 'master', '"public"."t"', '"public"."t"', NULL, true, 16385);
ALTER TABLE ONLY canal_apply.positions
    ADD CONSTRAINT positions_pkey PRIMARY KEY (subscription, source);
ALTER TABLE ONLY canal_apply.staged
    ADD CONSTRAINT staged_pkey PRIMARY KEY (subscription, source, gtid);
ALTER TABLE ONLY canal_apply.tables
    ADD CONSTRAINT tables_pkey PRIMARY KEY (name, subscription, source, origin);
