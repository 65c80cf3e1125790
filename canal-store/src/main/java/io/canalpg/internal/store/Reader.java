package io.canalpg.internal.store;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.canalpg.internal.protocol.EncodedEntry;
import io.canalpg.internal.protocol.Failure;
import io.canalpg.internal.protocol.Frames;
import io.canalpg.internal.protocol.Position;
import io.canalpg.internal.store.log.Window;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/** A subscriber, or an observer, which has no name and forgets a batch as soon as it is out. Guarded by the store's lock. */
final class Reader {
    static final int MAX_OUTSTANDING = 20_000;

    private record Batch(Cursor start, Traffic.Meter content) {}

    private final String name;
    private final Ring ring;

    /** The unacknowledged batches by id, oldest first. */
    private final NavigableMap<Long, Batch> outstanding = new TreeMap<>();

    private Filter filter;
    private Cursor next;
    private @Nullable Poll poll;

    /** Entries that have left the ring, read back from the log. */
    @Nullable
    Window window;

    @Nullable
    Hold hold;

    long awaySinceMillis = System.currentTimeMillis();

    /** For a subscriber, that entries were dropped before it had acknowledged them. */
    @Nullable
    Failure missed;

    /** For an observer, the same, until it has been told. */
    private boolean overtaken;

    Reader(String name, Ring ring, Cursor start, Filter filter) {
        this.name = name;
        this.ring = ring;
        this.next = start;
        this.filter = filter;
    }

    String name() {
        return name;
    }

    private boolean isObserver() {
        return name.isEmpty();
    }

    /** The end of the unbroken acknowledged prefix: the start of the oldest thing handed out, or about to be. */
    Cursor acknowledged() {
        if (!outstanding.isEmpty()) {
            return outstanding.firstEntry().getValue().start();
        }
        Cursor gathered = poll == null ? null : poll.start();
        return gathered == null ? next : gathered;
    }

    long nextSequence() {
        return next.sequence();
    }

    Filter filter() {
        return filter;
    }

    void narrow(Filter newFilter) {
        rewind(Long.MAX_VALUE);
        filter = newFilter;
        next.lookAgain();
    }

    CompletableFuture<Delivery> startPoll(Demand demand) {
        if (poll != null) {
            throw new IllegalStateException("one poll at a time");
        }
        if (outstanding.size() >= MAX_OUTSTANDING) {
            return CompletableFuture.failedFuture(new Failure(
                    Failure.Code.BAD_REQUEST,
                    "subscriber " + name + " has " + MAX_OUTSTANDING + " batches unacknowledged, which is the limit.",
                    "acknowledge some, or roll back."));
        }
        poll = new Poll(demand);
        return poll.result();
    }

    /** Reads on as far as is possible without the disk, and tells whether a poll has what it waits for. */
    boolean advance(boolean delivering) {
        if (window != null && isBehindRing() && next.sequence() >= window.first() && next.sequence() < window.end()) {
            advance(Shelf.of(window), delivering);
        }
        if (!isBehindRing()) {
            window = null;
            advance(ring, delivering);
        } else if (hold == null && next.pending() != null) {
            window = null;
        }
        return poll != null && (poll.isSatisfied() || (poll.isExpired() && !(delivering && needsWindow())));
    }

    private void advance(Shelf shelf, boolean delivering) {
        if (poll != null && delivering) {
            poll.fill(next, shelf, name, filter);
        } else if (next.pending() == null) {
            next.seek(shelf, name, filter);
        }
    }

    boolean isBehindRing() {
        return next.sequence() < ring.oldest();
    }

    /** One that is away needs only to find the first entry that it wants. */
    boolean needsWindow() {
        return isBehindRing()
                && missed == null
                && (poll != null || next.pending() == null)
                && (window == null || next.sequence() < window.first() || next.sequence() >= window.end());
    }

    void expirePoll() {
        if (poll != null) {
            poll.expire();
        }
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

    /** Answers the poll, which there must be, with what it has. */
    void finishPoll(LongSupplier batchIds, Traffic.Meter got, Checkpoints checkpoints) {
        Poll finished = requireNonNull(poll);
        poll = null;
        Cursor start = finished.start();
        long id = start == null ? Frames.EMPTY_BATCH_ID : batchIds.getAsLong();
        if (start != null && !isObserver()) {
            outstanding.put(id, new Batch(start, finished.gathered()));
            got.add(finished.gathered());
        }
        boolean firstData = finished.demand().firstData();
        Map<String, Position> follows =
                firstData ? requireNonNullElse(start, next).taken() : Map.of();
        boolean caughtUp = start == null && firstData && next.sequence() == ring.head();
        finished.result()
                .complete(new Delivery(
                        id, finished.entries(), overtaken, follows, caughtUp ? checkpoints.latest() : Map.of()));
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

    void acknowledge(long batchId, Traffic.Meter acknowledged) {
        Batch batch = outstanding.remove(batchId);
        if (batch != null) {
            acknowledged.add(batch.content());
        }
    }

    /** An observer keeps no record, and its acknowledgements mean nothing rather than being stale. */
    boolean isOutstanding(long batchId) {
        return isObserver() || outstanding.containsKey(batchId);
    }

    /** Takes back the batches from {@code batchId} on, and what a poll has gathered, so that they come again in order. */
    void rewind(long batchId) {
        if (poll != null) {
            next = requireNonNullElse(poll.start(), next);
            poll.clear();
        }
        NavigableMap<Long, Batch> undone = outstanding.tailMap(batchId, true);
        if (!undone.isEmpty()) {
            next = undone.firstEntry().getValue().start();
            undone.clear();
        }
        next.lookAgain();
    }

    /** Voids every batch, and goes on from there. */
    void moveTo(Cursor cursor) {
        rewind(0);
        next = cursor;
        missed = null;
        overtaken = isObserver();
    }

    StoreStatus.Subscriber status() {
        Cursor cursor = acknowledged();
        return new StoreStatus.Subscriber(
                name,
                filter.text(),
                hold == null ? "" : hold.holder().name(),
                awaySinceMillis,
                ring.head() - cursor.sequence(),
                outstanding.size(),
                cursor.pending(),
                missed == null ? "" : missed.problem());
    }
}
