package io.canalpg.internal.server.config;

import io.canalpg.internal.pg.SourceSettings;
import io.canalpg.internal.protocol.Failure;
import io.canalpg.internal.store.Demand;
import java.util.List;

/** One destination's settings, checked. */
public record DestinationConfig(
        String name,
        SourceSettings source,
        boolean lazy,
        List<String> reservedSubscribers,
        int ringEntries,
        int memoryUnit,
        boolean batchesCountEntries,
        boolean isolatesDdl,
        boolean sendsBoundaries,
        long walWarningBytes) {

    public long ringBytes() {
        return (long) ringEntries * memoryUnit;
    }

    public boolean isProvisional() {
        return source.decoding().isImmediate();
    }

    /** A client that took provisional rows for committed ones, or the other way round, would corrupt its data. */
    public void requireAgreement(boolean clientTakesProvisional) {
        if (isProvisional() && !clientTakesProvisional) {
            throw new Failure(
                    Failure.Code.PROVISIONAL_ROWS,
                    "destination " + name
                            + " has pg.streaming = immediate, so it sends rows that may yet be rolled back,"
                            + " and this client has not said that it understands them.",
                    "use Canal PG's client with provisional(), or another destination.");
        }
        if (!isProvisional() && clientTakesProvisional) {
            throw new Failure(
                    Failure.Code.PROVISIONAL_ROWS,
                    "this client asks for provisional rows, and destination " + name + " sends only committed ones.",
                    "set canal.instance.pg.streaming = immediate, or leave out provisional().");
        }
    }

    /** What a client's batch size means here. */
    public Demand demand(int size, boolean firstData) {
        int asked = Math.max(size, 0);
        return batchesCountEntries
                ? new Demand(asked, Long.MAX_VALUE, firstData, isolatesDdl)
                : new Demand(Integer.MAX_VALUE, (long) asked * memoryUnit, firstData, isolatesDdl);
    }
}
