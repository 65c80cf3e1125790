package io.canalpg.internal.pg.catalog;

import io.canalpg.internal.pg.link.Link;
import io.canalpg.internal.pg.link.SqlStates;
import io.canalpg.internal.protocol.Lsn;
import java.sql.SQLException;

/** Which cluster answered on a replication connection, and how far its log goes. */
public record ServerIdentity(Timelines timelines, Lsn walEnd, long startedMicros) {
    /** When the server was started, as SQL. */
    public static final String STARTED = "(extract(epoch FROM pg_postmaster_start_time()) * 1000000)::int8";

    public static ServerIdentity read(Link link) throws SQLException {
        record Identified(long systemId, int timeline, Lsn walEnd) {}
        Identified system = link.queryOne(
                "IDENTIFY_SYSTEM",
                row -> new Identified(
                        Long.parseUnsignedLong(row.getString(1)), row.getInt(2), Lsn.parse(row.getString(3))));
        String history = system.timeline() == 1
                ? ""
                : link.queryOne("TIMELINE_HISTORY " + system.timeline(), row -> row.getString(2));
        // Until a checkpoint says otherwise, the first timeline is epoch 0.
        return new ServerIdentity(
                new Timelines(system.systemId(), system.timeline(), Timelines.parseHistory(history), -1),
                system.walEnd(),
                started(link));
    }

    /** Behind a virtual address, two connections may have reached two servers. */
    public void requireSame(Link other) throws SQLException {
        if (started(other) != startedMicros) {
            throw new SQLException("the address has moved to another server", SqlStates.CONNECTION_FAILURE);
        }
    }

    private static long started(Link link) throws SQLException {
        return link.queryOne("SELECT " + STARTED, row -> row.getLong(1));
    }
}
