package io.canalpg.internal.store;

import static java.util.Objects.requireNonNullElse;

import io.canalpg.internal.protocol.EncodedEntry;
import io.canalpg.internal.protocol.Failure;
import io.canalpg.internal.protocol.Frames;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * One reader of the ring: a subscriber, or an observer, which forgets a batch as soon as it is out. Guarded by the
 * store's lock.
 */
final class Reader {
    private final Ring ring;
    private final boolean observer;

    /** Where each unacknowledged batch starts, by id, oldest first. */
    private final NavigableMap<Long, Cursor> outstanding = new TreeMap<>();

    private Filter filter;
    private Cursor next;
    private @Nullable Poll poll;
    private boolean overtaken;

    Reader(Ring ring, Cursor start, Filter filter, boolean observer) {
        this.ring = ring;
        this.next = start;
        this.filter = filter;
        this.observer = observer;
    }

    /** The end of the unbroken acknowledged prefix: the start of the oldest thing handed out, or about to be. */
    Cursor acknowledged() {
        if (!outstanding.isEmpty()) {
            return outstanding.firstEntry().getValue();
        }
        Cursor gathered = poll == null ? null : poll.start();
        return gathered == null ? next : gathered;
    }

    Filter filter() {
        return filter;
    }

    void narrow(Filter newFilter) {
        rewind(Long.MAX_VALUE);
        filter = newFilter;
    }

    CompletableFuture<Delivery> startPoll(Demand demand) {
        if (poll != null) {
            throw new IllegalStateException("one poll at a time");
        }
        poll = new Poll(demand);
        return poll.result();
    }

    /** Reads on as far as possible, and tells whether a poll has what it waits for. */
    boolean advance() {
        if (poll == null) {
            next.seek(ring, filter);
            return false;
        }
        poll.fill(next, ring, filter);
        return poll.isSatisfied();
    }

    boolean hasGathered() {
        return poll != null && poll.start() != null;
    }

    /** A stream of provisional entries starts with one, its reset marker. */
    boolean hasGatheredProvisional() {
        return poll != null
                && !poll.entries().isEmpty()
                && poll.entries().get(0).kind() == EncodedEntry.Kind.PROVISIONAL;
    }

    /** Answers the poll, if there is one, with what it has. */
    void finishPoll(LongSupplier batchIds) {
        Poll finished = poll;
        if (finished == null) {
            return;
        }
        poll = null;
        Cursor start = finished.start();
        long id = start == null ? Frames.EMPTY_BATCH_ID : batchIds.getAsLong();
        if (start != null && !observer) {
            outstanding.put(id, start);
        }
        finished.result().complete(new Delivery(id, finished.entries(), overtaken));
        overtaken = false;
    }

    void failPoll(Failure failure) {
        Poll failed = poll;
        if (failed != null) {
            rewind(Long.MAX_VALUE);
            poll = null;
            failed.result().completeExceptionally(failure);
        }
    }

    void acknowledge(long batchId) {
        outstanding.remove(batchId);
    }

    /** An observer keeps no record, and its acknowledgements mean nothing rather than being stale. */
    boolean isOutstanding(long batchId) {
        return observer || outstanding.containsKey(batchId);
    }

    /** Takes back the batches from {@code batchId} on, and what a poll has gathered, so that they come again in order. */
    void rewind(long batchId) {
        if (poll != null) {
            next = requireNonNullElse(poll.start(), next);
            poll.clear();
        }
        NavigableMap<Long, Cursor> undone = outstanding.tailMap(batchId, true);
        if (!undone.isEmpty()) {
            next = undone.firstEntry().getValue();
            undone.clear();
        }
    }

    /** After the ring was cleared: voids every batch, and goes on with whatever comes next. */
    void startOver() {
        rewind(0);
        next = new Cursor(ring.head(), next.position(), false);
    }

    /** Whether entries that this observer has not read are gone. */
    boolean isOvertaken() {
        return next.sequence() < ring.oldest();
    }

    void skipTo(Cursor cursor) {
        if (poll != null) {
            poll.clear();
        }
        next = cursor;
        overtaken = true;
    }
}
