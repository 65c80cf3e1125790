package io.canalpg.internal.store;

import io.canalpg.internal.protocol.EncodedEntry;
import io.canalpg.internal.protocol.Frames;
import io.canalpg.internal.protocol.TableName;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** A request for a batch that fills as entries arrive, so that nothing has to wait for it. Guarded by the store's lock. */
final class Poll {
    private final Demand demand;
    private final CompletableFuture<Delivery> result = new CompletableFuture<>();
    private final List<EncodedEntry> entries = new ArrayList<>();
    private long bytes;

    /** Where the first entry was found; null while there is none. */
    private @Nullable Cursor start;

    Poll(Demand demand) {
        this.demand = demand;
    }

    /** Takes entries from {@code cursor} until the batch is full or the ring has no more. */
    void fill(Cursor cursor, Ring ring, Predicate<TableName> filter) {
        while (cursor.seek(ring, filter) && !isFull()) {
            if (start == null) {
                start = cursor.copy();
            }
            EncodedEntry entry = cursor.take(ring);
            entries.add(entry);
            bytes += entry.bytes().length;
        }
    }

    boolean isSatisfied() {
        return isFull()
                || (demand.firstData()
                        && !entries.isEmpty()
                        && entries.get(entries.size() - 1).kind() == EncodedEntry.Kind.END);
    }

    private boolean isFull() {
        return !entries.isEmpty()
                && (entries.size() >= demand.maxEntries()
                        || bytes > Math.min(demand.maxBytes(), Frames.MAX_BATCH_BYTES));
    }

    void clear() {
        entries.clear();
        bytes = 0;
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
