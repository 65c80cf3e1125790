package io.canalpg.internal.server.config;

import io.canalpg.internal.pg.SourceSettings;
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

    /** What a client's batch size means here. */
    public Demand demand(int size, boolean firstData) {
        int asked = Math.max(size, 0);
        return batchesCountEntries
                ? new Demand(asked, Long.MAX_VALUE, firstData, isolatesDdl)
                : new Demand(Integer.MAX_VALUE, (long) asked * memoryUnit, firstData, isolatesDdl);
    }
}
