package io.canalpg.internal.store;

import static java.util.Objects.requireNonNull;

import io.canalpg.internal.protocol.Checkpoint;
import io.canalpg.internal.protocol.EncodedEntry;
import io.canalpg.internal.protocol.Position;
import org.jspecify.annotations.Nullable;

/**
 * The newest entries, numbered in order of arrival and bounded in count and in bytes. An entry stays until its space
 * is needed. Guarded by the store's lock.
 */
final class Ring {
    private final @Nullable EncodedEntry[] entries;
    private final @Nullable Checkpoint[] checkpoints;
    private final long capacityBytes;
    private long oldest;
    private long head;
    private long bytes;
    private Position newest = Position.START;

    Ring(int capacityEntries, long capacityBytes) {
        if (Integer.bitCount(capacityEntries) != 1) {
            throw new IllegalArgumentException("not a power of two: " + capacityEntries);
        }
        this.entries = new EncodedEntry[capacityEntries];
        this.checkpoints = new Checkpoint[capacityEntries];
        this.capacityBytes = capacityBytes;
    }

    long oldest() {
        return oldest;
    }

    /** The sequence that the next entry will get. */
    long head() {
        return head;
    }

    long bytes() {
        return bytes;
    }

    Position newest() {
        return newest;
    }

    EncodedEntry get(long sequence) {
        return requireNonNull(entries[slot(sequence)]);
    }

    /**
     * Adds an entry if room can be made by evicting entries below {@code evictableBelow}. One that is larger than the
     * ring gets in once the ring is empty.
     */
    boolean tryAdd(EncodedEntry entry, long evictableBelow) {
        boolean placed = entry.kind() != EncodedEntry.Kind.PROVISIONAL;
        if (placed && !entry.position().isAfter(newest)) {
            throw new IllegalStateException("positions must ascend: " + entry.position() + " after " + newest);
        }
        int size = entry.bytes().length;
        while (oldest < head && (head - oldest == entries.length || bytes + size > capacityBytes)) {
            if (oldest >= evictableBelow) {
                return false;
            }
            bytes -= get(oldest).bytes().length;
            entries[slot(oldest++)] = null;
        }
        entries[slot(head)] = entry;
        checkpoints[slot(head++)] = null;
        bytes += size;
        newest = placed ? entry.position() : newest;
        return true;
    }

    void clear() {
        for (; oldest < head; oldest++) {
            entries[slot(oldest)] = null;
        }
        bytes = 0;
        newest = Position.START;
    }

    /** Notes the checkpoint that becomes safe when the newest entry is released. */
    void markNewest(Checkpoint checkpoint) {
        checkpoints[slot(head - 1)] = checkpoint;
    }

    @Nullable
    Checkpoint checkpointAfter(long sequence) {
        return checkpoints[slot(sequence)];
    }

    private int slot(long sequence) {
        return (int) sequence & (entries.length - 1);
    }
}
