package io.canalpg.internal.pg.snapshot;

import static java.util.Objects.requireNonNullElse;

import io.canalpg.internal.pg.catalog.CatalogTable;
import io.canalpg.internal.pg.catalog.ManagedPublications;
import io.canalpg.internal.pg.encode.CaptureFilter;
import io.canalpg.internal.pg.link.Link;
import io.canalpg.internal.pg.link.SqlStates;
import io.canalpg.internal.protocol.TableName;
import java.sql.SQLException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Which tables, columns and rows a source's stream carries, so that a snapshot carries the same. */
public record CapturedTables(CaptureFilter filter, List<String> publications, boolean managed, boolean isDecoderbufs) {
    private static final int FIRST_WITH_ROW_FILTERS = 15;
    private static final String PUBLISHED = """
            SELECT DISTINCT c.oid::int8, n.nspname, c.relname
            FROM pg_publication p, pg_get_publication_tables(p.pubname::text) t, pg_class c, pg_namespace n
            WHERE p.pubname = ANY (?::text[]) AND p.pubinsert AND c.oid = t.relid AND n.oid = c.relnamespace ORDER BY 2, 3
            """;
    private static final String NARROWED = """
            SELECT attnames::text[], rowfilter FROM pg_publication_tables t JOIN pg_publication p USING (pubname)
            WHERE pubname = ANY (?::text[]) AND pubinsert AND schemaname = ? AND tablename = ?
            """;

    /**
     * @param columns null for all, but for the generated ones that the plugin leaves out
     * @param rows SQL; empty for all
     */
    record Narrowing(@Nullable Set<String> columns, String rows, boolean sendsGenerated) {}

    boolean capturesFromCreation() {
        return managed || publications.isEmpty();
    }

    /** By OID. */
    Map<Long, TableName> list(Link link) throws SQLException {
        Map<Long, TableName> tables = new LinkedHashMap<>();
        if (publications.isEmpty()) {
            CatalogTable.survey(link, filter::captures).stream()
                    .filter(CatalogTable::logged)
                    .forEach(table -> tables.put(Integer.toUnsignedLong(table.oid()), table.name()));
        } else {
            link.query(
                            PUBLISHED,
                            row -> Map.entry(row.getLong(1), new TableName(row.getString(2), row.getString(3))),
                            (Object) publications.toArray(String[]::new))
                    .forEach(table -> tables.put(table.getKey(), table.getValue()));
            tables.values().removeIf(table -> !filter.captures(table));
        }
        return tables;
    }

    Narrowing narrowingOf(Link link, TableName table) throws SQLException {
        boolean sendsGenerated =
                isDecoderbufs() || link.majorVersion() >= ManagedPublications.FIRST_WITH_GENERATED_COLUMNS;
        if (managed || publications.isEmpty() || link.majorVersion() < FIRST_WITH_ROW_FILTERS) {
            return new Narrowing(null, "", sendsGenerated);
        }
        List<Narrowing> each = link.query(
                NARROWED,
                row -> new Narrowing(
                        Set.of((String[]) row.getArray(1).getArray()),
                        requireNonNullElse(row.getString(2), ""),
                        sendsGenerated),
                publications.toArray(String[]::new),
                table.schema(),
                table.name());
        if (each.isEmpty()) {
            throw new SQLException("it is no longer published", SqlStates.UNDEFINED_OBJECT);
        }
        boolean allRows = each.stream().anyMatch(one -> one.rows().isEmpty());
        return new Narrowing(
                each.get(0).columns(),
                allRows ? "" : each.stream().map(one -> "(" + one.rows() + ")").collect(Collectors.joining(" OR ")),
                sendsGenerated);
    }
}
