package io.canalpg.internal.pg;

import io.canalpg.internal.pg.catalog.TableHistory;
import io.canalpg.internal.protocol.Checkpoint;
import io.canalpg.internal.protocol.Position;
import io.canalpg.internal.protocol.SlotClaim;
import org.jspecify.annotations.Nullable;

/** What a source must remember across restarts. A save returns only when it is durable. Called from several threads. */
public interface SourceJournal {
    @Nullable
    SlotClaim claim();

    void saveClaim(@Nullable SlotClaim claim);

    /** Where a restart resumes, and the only position that PostgreSQL is ever told. Null until the slot is made. */
    @Nullable
    Checkpoint checkpoint();

    void saveFirstCheckpoint(Checkpoint checkpoint);

    /** The furthest position that a consumer is known to have seen, which may be past the checkpoint. */
    Position highest();

    /**
     * Whether this source was elected to read the slot, and so may end a predecessor's connection to it. Throws a
     * {@link Failure} if it was, and has been deposed.
     */
    default boolean proveElected() {
        return false;
    }

    TableHistory.Document tables();

    void saveTables(TableHistory.Document tables);
}
