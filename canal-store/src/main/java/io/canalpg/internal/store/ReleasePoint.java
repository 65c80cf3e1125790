package io.canalpg.internal.store;

import io.canalpg.internal.protocol.Checkpoint;
import io.canalpg.internal.protocol.EncodedEntry;
import io.canalpg.internal.protocol.Position;
import org.jspecify.annotations.Nullable;

/**
 * How far every subscriber has acknowledged, and the checkpoint that this makes safe. PostgreSQL never sends again
 * what is confirmed, so a checkpoint is safe only once every entry that came before it has been released. Guarded by
 * the store's lock.
 */
final class ReleasePoint {
    private final Ring ring;

    /** Every subscriber is past the entries below this. It steps back when one joins a half-released transaction. */
    private long released;

    /** The first entry of the oldest transaction that is not wholly released. */
    private long transactionStart;

    private Position lastEnd = Position.START;
    private Position lastReleased = Position.START;
    private @Nullable Checkpoint safe;

    ReleasePoint(Ring ring, @Nullable Checkpoint safe) {
        this.ring = ring;
        this.safe = safe;
    }

    long sequence() {
        return released;
    }

    @Nullable
    Checkpoint safe() {
        return safe;
    }

    void moveTo(long sequence) {
        for (; released < sequence; released++) {
            EncodedEntry entry = ring.get(released);
            lastReleased = entry.position();
            if (entry.kind().closes()) {
                transactionStart = released + 1;
                lastEnd = entry.position();
            }
            Checkpoint checkpoint = ring.checkpointAfter(released);
            if (checkpoint != null) {
                raise(checkpoint);
            }
        }
        released = sequence;
    }

    /** After the ring was cleared. What it held was never released, so the checkpoint stays. */
    void startOver() {
        released = ring.head();
        transactionStart = released;
    }

    /** Notes that the ring has been given everything before {@code checkpoint}. */
    void reached(Checkpoint checkpoint) {
        if (released == ring.head()) {
            raise(checkpoint);
        } else {
            ring.markNewest(checkpoint);
        }
    }

    private void raise(Checkpoint checkpoint) {
        if (safe == null || checkpoint.position().isAfter(safe.position())) {
            safe = checkpoint;
        }
    }

    /** Where a new subscriber starts: at the oldest transaction that is whole, and that a restart would replay. */
    Cursor oldestWholeTransaction() {
        return transactionStart >= ring.oldest()
                ? new Cursor(transactionStart, lastEnd, false)
                : new Cursor(released, lastReleased.end(), false);
    }
}
