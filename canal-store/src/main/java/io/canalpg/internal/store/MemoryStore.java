package io.canalpg.internal.store;

import io.canalpg.internal.protocol.Checkpoint;
import io.canalpg.internal.protocol.EncodedEntry;
import io.canalpg.internal.protocol.Failure;
import io.canalpg.internal.protocol.Position;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A destination's ring and its readers. The capture thread appends, event loops read and acknowledge, and the state
 * thread takes {@link #progress}. This object's monitor guards it all, and is never held over I/O.
 */
public final class MemoryStore {
    public static final int MAX_SUBSCRIBERS = 1024;

    /** Batch ids are reserved far ahead of their use, so that none repeats after a crash. */
    private static final long BATCH_ID_BLOCK = 1L << 30;

    private final Function<String, Filter> filters;
    private final Ring ring;
    private final ReleasePoint releasePoint;
    private final Map<String, Reader> subscribers = new LinkedHashMap<>();
    private final List<Reader> observers = new ArrayList<>();
    private final Map<Reader, Hold> holds = new HashMap<>();
    private long nextBatchId;
    private boolean full;

    /** Whether provisional entries have left since the stream last started over. */
    private boolean provisionalOut;

    /** The ring has been cleared, and the source has yet to learn of it. What it still offers is void. */
    private boolean rewinding;

    private @Nullable Failure ended;
    private @Nullable Failure closed;

    /** Resumes from saved progress. The ring starts empty, and the source fills it again from the checkpoint. */
    public MemoryStore(int capacityEntries, long capacityBytes, Progress saved, Function<String, Filter> filters) {
        this.ring = new Ring(capacityEntries, capacityBytes);
        this.releasePoint = new ReleasePoint(ring, saved.checkpoint());
        this.filters = filters;
        this.nextBatchId = saved.batchIdFloor();
        saved.subscribers().forEach((name, place) -> {
            Cursor cursor = new Cursor(0, place.position(), place.begun());
            subscribers.put(name, new Reader(ring, cursor, filters.apply(place.filter()), false));
        });
    }

    /** Appends an entry, or returns false if there was no room for it within {@code patience}. */
    public synchronized boolean offer(EncodedEntry entry, Duration patience) throws InterruptedException {
        if (!tryAppend(entry)) {
            long deadline = System.nanoTime() + patience.toNanos();
            do {
                long left = deadline - System.nanoTime();
                if (left <= 0) {
                    return false;
                }
                TimeUnit.NANOSECONDS.timedWait(this, left);
            } while (!tryAppend(entry));
        }
        return true;
    }

    private boolean tryAppend(EncodedEntry entry) {
        full = !rewinding && !ring.tryAdd(entry, releasePoint.sequence());
        settle();
        return !full;
    }

    /** Notes that everything before {@code checkpoint} has been appended. */
    public synchronized void reached(Checkpoint checkpoint) {
        if (!rewinding) {
            releasePoint.reached(checkpoint);
        }
    }

    /** Once after the stream has started over, the checkpoint from which the source is to fill the ring again. */
    public synchronized @Nullable Checkpoint takeRewind() {
        boolean asked = rewinding;
        rewinding = false;
        return asked ? releasePoint.safe() : null;
    }

    /**
     * The first entries of an open transaction may be released while it is still provisional, so the ring cannot serve
     * a reader that has lost them. Only the source can, from the checkpoint.
     */
    private void startOverIfProvisional() {
        if (provisionalOut) {
            provisionalOut = false;
            rewinding = true;
            ring.clear();
            releasePoint.startOver();
            subscribers.values().forEach(Reader::startOver);
            notifyAll();
        }
    }

    /** No more will come. Readers get what the ring holds, and then this failure. */
    public synchronized void end(Failure failure) {
        ended = failure;
        settle();
    }

    /** Ends every feed and refuses new ones, so that progress stands still for a last save. */
    public synchronized void evictAll(Failure failure) {
        closed = failure;
        for (Hold hold : List.copyOf(holds.values())) {
            hold.onEviction.run();
            revoke(hold.reader, failure);
        }
    }

    /** Adds a subscriber unless it exists, and tells whether it did. A null filter leaves the present one. */
    public synchronized boolean subscribe(String name, @Nullable Filter filter) {
        Reader subscriber = subscribers.get(name);
        if (subscriber == null) {
            if (subscribers.size() >= MAX_SUBSCRIBERS) {
                throw new Failure(
                        Failure.Code.BAD_REQUEST,
                        "the destination has " + MAX_SUBSCRIBERS + " subscribers, which is the limit.",
                        "unsubscribe those that are no longer used.");
            }
            Cursor start = releasePoint.oldestWholeTransaction();
            subscribers.put(name, new Reader(ring, start, filter == null ? filters.apply("") : filter, false));
        } else if (filter != null) {
            subscriber.narrow(filter);
            startOverIfProvisional();
        }
        settle();
        return subscriber == null;
    }

    /** Gives up a subscriber's place, and tells whether it had one. */
    public synchronized boolean unsubscribe(String name) {
        Reader subscriber = subscribers.remove(name);
        if (subscriber == null) {
            return false;
        }
        revoke(subscriber, notSubscribed(name));
        settle();
        return true;
    }

    /** Starts reading as a subscriber. Another holder's feed ends, and {@code displaced} gets that holder's name. */
    public synchronized Feed attach(String name, Holder holder, Consumer<String> displaced) {
        Reader subscriber = subscribers.get(name);
        if (subscriber == null) {
            throw notSubscribed(name);
        }
        Hold earlier = holds.get(subscriber);
        if (earlier != null && earlier.holder.name().equals(holder.name())) {
            return earlier;
        }
        if (earlier != null && earlier.holder.askedAtNanos() - holder.askedAtNanos() > 0) {
            throw takenOver(name, earlier.holder);
        }
        if (earlier != null) {
            revoke(subscriber, takenOver(name, holder));
            displaced.accept(earlier.holder.name());
        }
        return hold(subscriber, holder);
    }

    /** Starts reading at the oldest whole transaction in the ring, without holding or releasing anything. */
    public synchronized Feed observe(Filter filter, Holder holder) {
        Reader observer = new Reader(ring, oldestRetainedTransaction(), filter, true);
        observers.add(observer);
        return hold(observer, holder);
    }

    public synchronized Progress progress() {
        Checkpoint safe = releasePoint.safe();
        Position floor = safe == null ? Position.START : safe.position();
        Map<String, Progress.Place> places = new TreeMap<>();
        subscribers.forEach((name, subscriber) -> {
            Cursor cursor = subscriber.acknowledged();
            Position position = cursor.position().max(floor);
            boolean begun = cursor.begun() && position.equals(cursor.position());
            places.put(name, new Progress.Place(subscriber.filter().text(), position, begun));
        });
        return new Progress(safe, places, (nextBatchId / BATCH_ID_BLOCK + 2) * BATCH_ID_BLOCK);
    }

    /** The subscribers that the release of the next entry waits for; nothing if no entry is waiting. */
    public synchronized Optional<List<String>> laggards() {
        if (releasePoint.sequence() == ring.head()) {
            return Optional.empty();
        }
        return Optional.of(subscribers.entrySet().stream()
                .filter(named -> named.getValue().acknowledged().sequence() == releasePoint.sequence())
                .map(Map.Entry::getKey)
                .toList());
    }

    /** While the ring is full, a number that changes whenever an entry is released. */
    public synchronized OptionalLong fullAt() {
        return full ? OptionalLong.of(releasePoint.sequence()) : OptionalLong.empty();
    }

    public synchronized long heldBytes() {
        return ring.bytes();
    }

    /** Brings every reader up to date, and releases what all subscribers have passed. With none, nothing is. */
    private void settle() {
        long slowest = Long.MAX_VALUE;
        for (Reader subscriber : subscribers.values()) {
            serve(subscriber);
            slowest = Math.min(slowest, subscriber.acknowledged().sequence());
        }
        for (Reader observer : observers) {
            if (observer.isOvertaken()) {
                observer.skipTo(oldestRetainedTransaction());
            }
            serve(observer);
        }
        if (!subscribers.isEmpty() && slowest != releasePoint.sequence()) {
            releasePoint.moveTo(slowest);
            if (full) {
                notifyAll();
            }
        }
    }

    private void serve(Reader reader) {
        boolean satisfied = reader.advance();
        if (satisfied || ((full || ended != null) && reader.hasGathered())) {
            finishPoll(reader);
        } else if (ended != null) {
            reader.failPoll(ended);
        }
    }

    private void finishPoll(Reader reader) {
        provisionalOut |= reader.hasGatheredProvisional();
        reader.finishPoll(() -> nextBatchId++);
    }

    private Cursor oldestRetainedTransaction() {
        if (ring.oldest() == ring.head()) {
            return new Cursor(ring.head(), ring.newest().end(), false);
        }
        EncodedEntry oldest = ring.get(ring.oldest());
        boolean whole = oldest.kind() == EncodedEntry.Kind.BEGIN || oldest.kind() == EncodedEntry.Kind.ALONE;
        return new Cursor(
                ring.oldest(), whole ? Position.START : oldest.position().end(), false);
    }

    private Hold hold(Reader reader, Holder holder) {
        if (closed != null) {
            throw closed;
        }
        Hold hold = new Hold(reader, holder);
        holds.put(reader, hold);
        return hold;
    }

    private void revoke(Reader reader, Failure why) {
        Hold hold = holds.remove(reader);
        if (hold != null) {
            hold.revoked = why;
            reader.failPoll(why);
            reader.rewind(0);
            startOverIfProvisional();
        }
    }

    private static Failure takenOver(String name, Holder by) {
        return new Failure(
                Failure.Code.TAKEN_OVER,
                "subscriber \"" + name + "\" is now read by " + by + ".",
                "give each consumer a subscriber name of its own.");
    }

    private static Failure notSubscribed(String name) {
        return new Failure(Failure.Code.NOT_SUBSCRIBED, "\"" + name + "\" is not a subscriber.", "subscribe first.");
    }

    /** A feed, which can touch its reader only until it is revoked. */
    private final class Hold implements Feed {
        private final Reader reader;
        private final Holder holder;
        private Runnable onEviction = () -> {};
        private @Nullable Failure revoked;

        Hold(Reader reader, Holder holder) {
            this.reader = reader;
            this.holder = holder;
        }

        @Override
        public CompletableFuture<Delivery> poll(Demand demand) {
            synchronized (MemoryStore.this) {
                if (revoked != null) {
                    return CompletableFuture.failedFuture(revoked);
                }
                CompletableFuture<Delivery> result = reader.startPoll(demand);
                settle();
                return result;
            }
        }

        @Override
        public void requireCurrent() {
            synchronized (MemoryStore.this) {
                if (revoked != null && revoked.code() == Failure.Code.TAKEN_OVER) {
                    throw revoked;
                }
            }
        }

        @Override
        public void onEviction(Runnable action) {
            synchronized (MemoryStore.this) {
                onEviction = action;
                if (closed != null) {
                    action.run();
                }
            }
        }

        @Override
        public void expire() {
            change(() -> finishPoll(reader));
        }

        @Override
        public boolean acknowledge(long batchId) {
            return changeOutstanding(batchId, () -> reader.acknowledge(batchId));
        }

        @Override
        public boolean rollBack(long batchId) {
            return changeOutstanding(batchId, () -> rewind(batchId));
        }

        @Override
        public void rollBackAll() {
            change(() -> rewind(0));
        }

        @Override
        public void close() {
            change(() -> {
                observers.remove(reader);
                revoke(reader, new Failure(Failure.Code.NOT_SUBSCRIBED, "the feed is closed.", "subscribe again."));
            });
        }

        private void rewind(long batchId) {
            reader.rewind(batchId);
            startOverIfProvisional();
        }

        private boolean changeOutstanding(long batchId, Runnable action) {
            synchronized (MemoryStore.this) {
                return reader.isOutstanding(batchId) && change(action);
            }
        }

        private boolean change(Runnable action) {
            synchronized (MemoryStore.this) {
                if (revoked != null) {
                    return false;
                }
                action.run();
                settle();
                return true;
            }
        }
    }
}
