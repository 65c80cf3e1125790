package io.canalpg.internal.store;

import io.canalpg.internal.protocol.EncodedEntry;
import io.canalpg.internal.protocol.Frames;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** A request for a batch that fills as entries arrive, so that nothing has to wait for it. Guarded by the store's lock. */
final class Poll {
    private final Demand demand;
    private final CompletableFuture<Delivery> result = new CompletableFuture<>();
    private final List<EncodedEntry> entries = new ArrayList<>();
    private long bytes;
    private boolean insideTransaction;

    /** A DDL entry that must be alone is in the batch, or comes next. */
    private boolean sealed;

    /** Where the first entry was found; null while there is none. */
    private @Nullable Cursor start;

    Poll(Demand demand) {
        this.demand = demand;
    }

    /** Takes entries from {@code cursor} until the batch is full or the ring has no more. */
    void fill(Cursor cursor, Ring ring, Filter filter) {
        while (cursor.seek(ring, filter) && !isFull()) {
            EncodedEntry entry = cursor.peek(ring, filter);
            sealed = demand.isolatesDdl() && entry.kind() == EncodedEntry.Kind.DDL;
            if (start == null) {
                start = cursor.copy();
            } else if (sealed) {
                return;
            }
            cursor.take(entry);
            entries.add(entry);
            bytes += entry.bytes().length;
        }
        insideTransaction = cursor.begun();
    }

    boolean isSatisfied() {
        return isFull() || (demand.firstData() && !entries.isEmpty() && !insideTransaction);
    }

    private boolean isFull() {
        return !entries.isEmpty()
                && (sealed
                        || entries.size() >= demand.maxEntries()
                        || bytes > Math.min(demand.maxBytes(), Frames.MAX_BATCH_BYTES));
    }

    void clear() {
        entries.clear();
        bytes = 0;
        sealed = false;
        start = null;
    }

    @Nullable
    Cursor start() {
        return start;
    }

    List<EncodedEntry> entries() {
        return entries;
    }

    CompletableFuture<Delivery> result() {
        return result;
    }
}
