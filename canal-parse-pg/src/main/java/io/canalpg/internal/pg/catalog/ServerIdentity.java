package io.canalpg.internal.pg.catalog;

import io.canalpg.internal.pg.link.Link;
import io.canalpg.internal.protocol.Lsn;
import java.sql.SQLException;

/** Which cluster answered on a replication connection, and how far its log goes. */
public record ServerIdentity(Timelines timelines, Lsn walEnd) {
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
                system.walEnd());
    }
}
