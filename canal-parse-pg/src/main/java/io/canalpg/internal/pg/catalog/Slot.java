package io.canalpg.internal.pg.catalog;

import io.canalpg.internal.pg.link.Link;
import io.canalpg.internal.pg.link.Sql;
import io.canalpg.internal.protocol.Lsn;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A replication slot as the server shows it.
 *
 * @param confirmed null while the slot is being made, and for a physical slot
 * @param retainedBytes the WAL that the server keeps for it
 */
public record Slot(
        String name,
        @Nullable String plugin,
        @Nullable String database,
        boolean invalidated,
        @Nullable Lsn confirmed,
        long retainedBytes) {

    /** Making a slot waits for the transactions that are open, without being in their way. */
    private static final Duration CREATION_PATIENCE = Duration.ofMinutes(10);

    public static Optional<Slot> find(Link link, String name) throws SQLException {
        // Newer servers have further reasons to invalidate a slot, in columns that older ones lack.
        String sql = """
                SELECT plugin, database, to_jsonb(s) ->> 'wal_status' = 'lost' OR to_jsonb(s) ->> 'invalidation_reason' IS NOT NULL,
                       confirmed_flush_lsn, (pg_current_wal_lsn() - restart_lsn)::int8
                FROM pg_replication_slots s WHERE slot_name = ?
                """;
        return link.query(sql, row -> read(name, row), name).stream().findFirst();
    }

    private static Slot read(String name, ResultSet row) throws SQLException {
        String confirmed = row.getString(4);
        return new Slot(
                name,
                row.getString(1),
                row.getString(2),
                row.getBoolean(3),
                confirmed == null ? null : Lsn.parse(confirmed),
                row.getLong(5));
    }

    /** Makes a slot over a replication connection, and returns the point from which it has every commit. */
    public static Lsn create(Link link, String name, String plugin) throws SQLException {
        link.waitUpTo(CREATION_PATIENCE);
        return link.queryOne(
                "CREATE_REPLICATION_SLOT " + Sql.identifier(name) + " LOGICAL " + plugin + " NOEXPORT_SNAPSHOT",
                row -> Lsn.parse(row.getString("consistent_point")));
    }

    /** Ends the connection that streams from a slot, if it goes by that name: a stranger's is left alone. */
    public static void evictReader(Link link, String name, String applicationName) throws SQLException {
        String sql = """
                SELECT pg_terminate_backend(a.pid) FROM pg_replication_slots s JOIN pg_stat_activity a ON a.pid = s.active_pid
                WHERE s.slot_name = ? AND a.application_name = ? AND pg_has_role(a.usesysid, 'USAGE')
                """;
        link.query(sql, row -> row.getBoolean(1), name, applicationName);
    }

    /** Gives a connection of that name, which we have just hung up on, a second to let go of the slot. */
    public static void awaitRelease(Link link, String name, String applicationName) throws SQLException {
        String sql = """
                SELECT pg_sleep(0.02) FROM pg_replication_slots s JOIN pg_stat_activity a ON a.pid = s.active_pid
                WHERE s.slot_name = ? AND a.application_name = ?
                """;
        int triesLeft = 50;
        while (triesLeft > 0
                && !link.query(sql, row -> true, name, applicationName).isEmpty()) {
            triesLeft--;
        }
    }

    public static void drop(Link link, String name) throws SQLException {
        link.execute("DROP_REPLICATION_SLOT " + Sql.identifier(name));
    }
}
