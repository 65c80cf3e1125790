package io.canalpg.internal.store.state;

import io.canalpg.internal.protocol.Checkpoint;
import io.canalpg.internal.protocol.Position;
import io.canalpg.internal.protocol.SlotClaim;
import io.canalpg.internal.store.Progress;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A destination's cursors, checkpoint and slot claim. They are one document, so that no crash leaves a checkpoint
 * ahead of a cursor. What this class returns is durable: it changes only after a write has succeeded.
 *
 * <p>The capture thread and the state thread both write, one at a time; any thread reads.
 */
public final class Ledger {
    private static final String DOCUMENT = "cursors";

    /** The stored format. It is keyed by source throughout, so that a destination can come to have several. */
    record Document(long batchIdFloor, Map<String, Source> sources, Map<String, Subscriber> subscribers) {}

    record Source(@Nullable SlotClaim claim, @Nullable Checkpoint checkpoint) {}

    record Subscriber(String filter, Map<String, SourceCursor> cursors) {}

    record SourceCursor(Position position, boolean begun) {}

    private final StateStore store;
    private final String source;
    private volatile Progress progress = Progress.NONE;
    private volatile @Nullable SlotClaim claim;

    /** Reads what was stored for {@code source}, if anything was. */
    public Ledger(StateStore store, String source) {
        this.store = store;
        this.source = source;
        store.read(DOCUMENT, Document.class).ifPresent(this::load);
    }

    /**
     * Moves a destination's state into another store, and tells whether it did: it does not if the target has begun
     * with a slot of its own. The ledger goes last, so a move that is cut short is made again in full.
     */
    public static boolean move(StateStore from, StateStore to, String source) {
        if (new Ledger(to, source).claim() != null) {
            return false;
        }
        List<String> names = new ArrayList<>(from.names());
        names.sort(Comparator.comparing(DOCUMENT::equals));
        for (String name : names) {
            from.read(name, Object.class).ifPresent(document -> to.write(name, document));
        }
        from.erase();
        return true;
    }

    public Progress progress() {
        return progress;
    }

    public @Nullable SlotClaim claim() {
        return claim;
    }

    /** Saves the progress, if it has changed. It is taken under the lock, so that an older one cannot overtake it. */
    public synchronized void save(Supplier<Progress> current) {
        Progress taken = current.get();
        if (!taken.equals(progress)) {
            write(taken, claim);
        }
    }

    public synchronized void saveClaim(@Nullable SlotClaim newClaim) {
        write(progress, newClaim);
    }

    private void write(Progress newProgress, @Nullable SlotClaim newClaim) {
        Map<String, Subscriber> subscribers = new TreeMap<>();
        newProgress.subscribers().forEach((name, place) -> {
            SourceCursor cursor = new SourceCursor(place.position(), place.begun());
            subscribers.put(name, new Subscriber(place.filter(), Map.of(source, cursor)));
        });
        Map<String, Source> sources = Map.of(source, new Source(newClaim, newProgress.checkpoint()));
        store.write(DOCUMENT, new Document(newProgress.batchIdFloor(), sources, subscribers));
        progress = newProgress;
        claim = newClaim;
    }

    private void load(Document document) {
        Source stored = ofSource(document.sources());
        Checkpoint checkpoint = stored.checkpoint();
        Map<String, Progress.Place> places = new TreeMap<>();
        document.subscribers().forEach((name, subscriber) -> {
            SourceCursor cursor = ofSource(subscriber.cursors());
            if (checkpoint != null && checkpoint.position().isAfter(cursor.position())) {
                throw Envelope.damaged(
                        store.locate(DOCUMENT), "subscriber \"" + name + "\" stands before the checkpoint");
            }
            places.put(name, new Progress.Place(subscriber.filter(), cursor.position(), cursor.begun()));
        });
        progress = new Progress(checkpoint, places, document.batchIdFloor());
        claim = stored.claim();
    }

    private <T> T ofSource(Map<String, T> bySource) {
        T value = bySource.get(source);
        if (value == null || bySource.size() != 1) {
            throw Envelope.damaged(store.locate(DOCUMENT), "it is for sources " + bySource.keySet());
        }
        return value;
    }
}
