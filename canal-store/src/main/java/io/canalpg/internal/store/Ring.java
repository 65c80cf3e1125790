package io.canalpg.internal.store;

import static java.util.Objects.requireNonNull;

import io.canalpg.internal.protocol.EncodedEntry;
import org.jspecify.annotations.Nullable;

/**
 * The newest entries, numbered in order of arrival and bounded in count and in bytes. An entry stays until its space
 * is needed. Guarded by the store's lock.
 */
final class Ring implements Shelf {
    private final @Nullable EncodedEntry[] entries;

    /** Kept apart, because the entry to be evicted has long left the processor's cache. */
    private final int[] sizes;

    private final long capacityBytes;
    private long oldest;
    private long head;
    private long bytes;

    Ring(Store.Capacity capacity, long first) {
        if (Integer.bitCount(capacity.entries()) != 1) {
            throw new IllegalArgumentException("not a power of two: " + capacity.entries());
        }
        this.entries = new EncodedEntry[capacity.entries()];
        this.sizes = new int[capacity.entries()];
        this.capacityBytes = capacity.bytes();
        this.oldest = first;
        this.head = first;
    }

    long oldest() {
        return oldest;
    }

    @Override
    public long head() {
        return head;
    }

    long bytes() {
        return bytes;
    }

    @Override
    public EncodedEntry get(long sequence) {
        return requireNonNull(entries[slot(sequence)]);
    }

    /**
     * Adds an entry if room can be made by evicting entries below {@code evictableBelow}. One that is larger than the
     * ring gets in once the ring is empty.
     */
    boolean tryAdd(EncodedEntry entry, long evictableBelow) {
        int size = entry.bytes().length;
        while (oldest < head && (head - oldest == entries.length || bytes + size > capacityBytes)) {
            if (oldest >= evictableBelow) {
                return false;
            }
            bytes -= sizes[slot(oldest)];
            entries[slot(oldest++)] = null;
        }
        sizes[slot(head)] = size;
        entries[slot(head++)] = entry;
        bytes += size;
        return true;
    }

    void clear() {
        for (; oldest < head; oldest++) {
            entries[slot(oldest)] = null;
        }
        bytes = 0;
    }

    private int slot(long sequence) {
        return (int) sequence & (entries.length - 1);
    }
}
