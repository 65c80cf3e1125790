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
    private Traffic.Meter gathered = new Traffic.Meter();
    private boolean insideTransaction;

    /** A DDL entry that must be alone is in the batch, or comes next. */
    private boolean sealed;

    /** Its time is up, and it waits only for the disk. */
    private boolean expired;

    /** Where the first entry was found; null while there is none. */
    private @Nullable Cursor start;

    Poll(Demand demand) {
        this.demand = demand;
    }

    /** Takes entries from {@code cursor} until the batch is full or the shelf has no more. */
    void fill(Cursor cursor, Shelf shelf, String reader, Filter filter) {
        while (cursor.seek(shelf, reader, filter) && !isFull()) {
            EncodedEntry entry = cursor.peek(shelf, filter);
            sealed = demand.isolatesDdl() && entry.kind() == EncodedEntry.Kind.DDL;
            if (start == null) {
                start = cursor.copy();
            } else if (sealed) {
                return;
            }
            cursor.take(entry);
            entries.add(entry);
            gathered.count(entry);
        }
        insideTransaction = cursor.isInsideTransaction();
    }

    boolean isSatisfied() {
        return isFull() || (!entries.isEmpty() && (expired || (demand.firstData() && !insideTransaction)));
    }

    private boolean isFull() {
        return !entries.isEmpty()
                && (sealed
                        || entries.size() >= demand.maxEntries()
                        || gathered.bytes() > Math.min(demand.maxBytes(), Frames.MAX_BATCH_BYTES));
    }

    Demand demand() {
        return demand;
    }

    void expire() {
        expired = true;
    }

    boolean isExpired() {
        return expired;
    }

    void clear() {
        entries.clear();
        gathered = new Traffic.Meter();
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

    Traffic.Meter gathered() {
        return gathered;
    }

    CompletableFuture<Delivery> result() {
        return result;
    }
}
