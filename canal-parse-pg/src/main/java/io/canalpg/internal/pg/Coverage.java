package io.canalpg.internal.pg;

import io.canalpg.internal.pg.catalog.CatalogTable;
import io.canalpg.internal.pg.catalog.Continuity;
import io.canalpg.internal.pg.catalog.KeyHistory;
import io.canalpg.internal.pg.catalog.ManagedPublications;
import io.canalpg.internal.pg.link.Endpoint;
import io.canalpg.internal.pg.link.Link;
import io.canalpg.internal.pg.link.Sql;
import io.canalpg.internal.pg.link.SqlFailures;
import io.canalpg.internal.pg.link.SqlStates;
import io.canalpg.internal.protocol.Failure;
import io.canalpg.internal.protocol.Lsn;
import java.sql.SQLException;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * Keeps what is published in step with the tables that match the filter, and says which changes cannot be captured.
 * The capture thread uses it while connecting and the watch thread while streaming, one at a time.
 */
final class Coverage {
    private final SourceSettings settings;
    private final KeyHistory keys;
    private final SourceListener listener;
    private final ManagedPublications managed;

    Coverage(SourceSettings settings, KeyHistory keys, SourceListener listener) {
        this.settings = settings;
        this.keys = keys;
        this.listener = listener;
        this.managed = ManagedPublications.of(settings.slot());
    }

    /** Whether we may make the publications, or the user has made theirs. Changes nothing. */
    void checkPossible(Link link) throws SQLException {
        Endpoint endpoint = settings.endpoint();
        if (!settings.managesPublications()) {
            requirePublications(link, Lsn.ZERO);
        } else if (!link.queryOne(
                "SELECT has_database_privilege(current_database(), 'CREATE')", row -> row.getBoolean(1))) {
            throw new Failure(
                    Failure.Code.SOURCE_REFUSED,
                    "role " + endpoint.user() + " may not create a publication in " + endpoint + ".",
                    "run GRANT CREATE ON DATABASE " + Sql.identifier(endpoint.database()) + " TO "
                            + Sql.identifier(endpoint.user())
                            + "; or name a publication of your own in canal.instance.pg.publication.");
        }
    }

    /** Before the slot is made. A table that is locked for now fails the attempt, rather than be captured late. */
    synchronized void establish(Link link) throws SQLException {
        if (settings.managesPublications()) {
            managed.create(link);
        }
        for (SQLException failure : review(link, Lsn.ZERO).failed().values()) {
            if (SqlStates.is(failure, SqlStates.LOCK_NOT_AVAILABLE)) {
                throw failure;
            }
        }
    }

    /** Under a living slot. */
    synchronized void reconcile(Link link, Lsn checkpoint) throws SQLException {
        for (ManagedPublications.Move move : review(link, checkpoint).made()) {
            listener.notice(describe(move));
        }
    }

    private ManagedPublications.Outcome review(Link link, Lsn checkpoint) throws SQLException {
        requirePublications(link, checkpoint);
        List<CatalogTable> tables = CatalogTable.survey(link, settings.filter()::includes);
        boolean beforeSlot = checkpoint.equals(Lsn.ZERO);
        Lsn now = link.queryOne("SELECT pg_current_wal_lsn()", row -> Lsn.parse(row.getString(1)));
        keys.record(tables, beforeSlot ? Lsn.ZERO : now, checkpoint);

        Set<String> warnings = new LinkedHashSet<>();
        if (tables.isEmpty()) {
            warnings.add("No table in " + settings.endpoint() + " matches the filter. Check"
                    + " canal.instance.filter.regex: it is matched against schema.table, as in public\\\\..*");
        }
        ManagedPublications.Outcome outcome = new ManagedPublications.Outcome(List.of(), Map.of());
        if (settings.managesPublications()) {
            outcome = managed.reconcile(link, tables);
            tables.forEach(table -> shortfall(table).ifPresent(warnings::add));
            outcome.failed()
                    .forEach((move, e) -> warnings.add("The publication of table " + move.table()
                            + " cannot be brought up to date: " + SqlFailures.describe(e) + ". We keep trying."));
        } else {
            unpublished(link, tables).ifPresent(warnings::add);
        }
        listener.standingWarnings(warnings);
        return outcome;
    }

    private void requirePublications(Link link, Lsn checkpoint) throws SQLException {
        List<String> missing = ManagedPublications.missing(link, settings.publicationNames());
        if (missing.isEmpty()) {
            return;
        }
        String problem = "publication \"" + missing.get(0) + "\" does not exist in " + settings.endpoint() + ".";
        throw checkpoint.equals(Lsn.ZERO)
                ? new Failure(
                        Failure.Code.PUBLICATION_MISSING,
                        problem,
                        "create it, or leave canal.instance.pg.publication blank to have publications managed.")
                : new Failure(
                        Failure.Code.PUBLICATION_MISSING,
                        problem + " The changes since it was dropped cannot be decoded, even if it is made again.",
                        Continuity.START_OVER);
    }

    private Optional<String> shortfall(CatalogTable table) {
        String name = Sql.table(table.name());
        if (!table.logged()) {
            return Optional.of(
                    "Table " + table.name() + " is not captured: it, or a partition of it, is unlogged."
                            + " Run ALTER TABLE ... SET LOGGED on that, or list the table in canal.instance.filter.black.regex.");
        }
        if (!table.owned()) {
            return Optional.of("Table " + table.name() + " cannot be published: role "
                    + settings.endpoint().user() + " does not own it. Grant it the owner's role, or run ALTER TABLE "
                    + name + " OWNER TO " + Sql.identifier(settings.endpoint().user())
                    + "; or name a publication of your own in canal.instance.pg.publication.");
        }
        if (!table.unidentified().isEmpty()) {
            return Optional.of("Table " + table.name() + " has no usable replica identity, so only its inserts and"
                    + " truncates are captured. Give it a primary key, or run "
                    + table.unidentified().stream()
                            .map(part -> "ALTER TABLE " + part + " REPLICA IDENTITY FULL;")
                            .collect(Collectors.joining(" ")));
        }
        return Optional.empty();
    }

    /** The matching tables that the user's own publications leave out. */
    private Optional<String> unpublished(Link link, List<CatalogTable> tables) throws SQLException {
        String sql = """
                SELECT coalesce(pg_partition_root(t.relid), t.relid)::oid::int8
                FROM pg_publication p, pg_get_publication_tables(p.pubname::text) t WHERE p.pubname = ?
                """;
        Set<Integer> published = new HashSet<>();
        for (String publication : settings.publications()) {
            published.addAll(link.query(sql, row -> (int) row.getLong(1), publication));
        }
        List<String> names = tables.stream()
                .filter(table -> !published.contains(table.oid()))
                .map(table -> table.name().toString())
                .toList();
        return names.isEmpty()
                ? Optional.empty()
                : Optional.of(names.size() + " tables match the filter but are not in your publication: "
                        + names.stream().limit(20).collect(Collectors.joining(", "))
                        + ". Add them with ALTER PUBLICATION, or narrow canal.instance.filter.regex.");
    }

    private String describe(ManagedPublications.Move move) {
        String table = "Table " + move.table();
        if (move.to() == null) {
            return table + " is no longer captured.";
        }
        if (move.from() == null) {
            return table + " is captured from now on. Rows that it had before now are not in the stream.";
        }
        return move.to().equals(managed.everything())
                ? table + " has an identity now: its updates and deletes are captured from here on."
                : table + " has lost its identity: its updates and deletes are not captured from here on.";
    }
}
