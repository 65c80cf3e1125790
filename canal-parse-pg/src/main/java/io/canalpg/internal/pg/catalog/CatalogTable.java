package io.canalpg.internal.pg.catalog;

import io.canalpg.internal.pg.link.Link;
import io.canalpg.internal.protocol.TableName;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.function.Predicate;

/**
 * A table as today's catalog has it. A partitioned table stands for all its partitions.
 *
 * @param owned whether our role may add it to a publication
 * @param logged false if it, or any of its partitions, is unlogged
 * @param unidentified it or those of its partitions whose updates and deletes would fail if they were published
 */
public record CatalogTable(
        int oid, TableName name, boolean owned, boolean logged, List<String> primaryKey, List<String> unidentified) {

    /**
     * An identity is usable if it is FULL, or a valid index that is not deferrable. From 18 on it must also have no
     * generated column that goes unpublished, which with our publications means a virtual one.
     */
    private static final String SURVEY = """
            WITH member AS (
                SELECT coalesce(pg_partition_root(c.oid), c.oid) AS root, c.oid, c.relkind, c.relpersistence,
                       CASE c.relreplident
                       WHEN 'f' THEN NOT EXISTS (
                           SELECT FROM pg_attribute a
                           WHERE a.attrelid = c.oid AND a.attgenerated = 'v' AND NOT a.attisdropped)
                       ELSE EXISTS (
                           SELECT FROM pg_index i
                           WHERE i.indrelid = c.oid AND i.indisvalid AND i.indimmediate
                             AND CASE c.relreplident WHEN 'd' THEN i.indisprimary WHEN 'i' THEN i.indisreplident END)
                       END AS identified
                FROM pg_class c WHERE c.relkind IN ('r', 'p') AND c.relpersistence <> 't' AND c.oid >= 16384
            ), tree AS (
                SELECT root, bool_and(relpersistence = 'p') AS logged,
                       array_agg(oid::regclass::text ORDER BY oid)
                           FILTER (WHERE NOT identified AND (relkind = 'r' OR oid = root)) AS unidentified
                FROM member GROUP BY root
            )
            SELECT c.oid::int8, n.nspname, c.relname,
                   pg_has_role(c.relowner, 'USAGE') AND has_schema_privilege(n.oid, 'USAGE'), tree.logged,
                   ARRAY(SELECT a.attname::text
                         FROM pg_constraint k JOIN pg_attribute a ON a.attrelid = k.conrelid AND a.attnum = ANY (k.conkey)
                         WHERE k.conrelid = c.oid AND k.contype = 'p' ORDER BY a.attnum),
                   coalesce(tree.unidentified, '{}')
            FROM tree JOIN pg_class c ON c.oid = tree.root JOIN pg_namespace n ON n.oid = c.relnamespace
            WHERE n.nspname <> 'information_schema'
            ORDER BY 2, 3
            """;

    public static List<CatalogTable> survey(Link link, Predicate<TableName> filter) throws SQLException {
        return link.query(SURVEY, CatalogTable::read).stream()
                .filter(table -> filter.test(table.name()))
                .toList();
    }

    private static CatalogTable read(ResultSet row) throws SQLException {
        return new CatalogTable(
                (int) row.getLong(1),
                new TableName(row.getString(2), row.getString(3)),
                row.getBoolean(4),
                row.getBoolean(5),
                List.of((String[]) row.getArray(6).getArray()),
                List.of((String[]) row.getArray(7).getArray()));
    }
}
