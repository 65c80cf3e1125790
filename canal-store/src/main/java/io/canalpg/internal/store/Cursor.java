package io.canalpg.internal.store;

import static java.util.Objects.requireNonNull;

import io.canalpg.internal.protocol.EncodedEntry;
import io.canalpg.internal.protocol.Position;
import org.jspecify.annotations.Nullable;

/**
 * A reader's place in the ring. Guarded by the store's lock.
 *
 * <p>A transaction with nothing for a reader is not sent to it, yet it may be larger than the ring, so the cursor
 * cannot wait at BEGIN to find out. It takes BEGIN along instead, and hands it out before the first change that the
 * reader wants.
 */
final class Cursor {
    private long sequence;

    /** Everything up to here has been passed. After a restart the ring is filled again from further back. */
    private Position position;

    /** Whether the reader has had the BEGIN of the transaction at {@link #position}, and so is owed its END. */
    private boolean begun;

    private @Nullable EncodedEntry begin;

    Cursor(long sequence, Position position, boolean begun) {
        this.sequence = sequence;
        this.position = position;
        this.begun = begun;
    }

    Cursor copy() {
        Cursor copy = new Cursor(sequence, position, begun);
        copy.begin = begin;
        return copy;
    }

    long sequence() {
        return sequence;
    }

    Position position() {
        return position;
    }

    boolean begun() {
        return begun;
    }

    /** Passes what is not for this reader, and tells whether something that is comes next. */
    boolean seek(Ring ring, Filter filter) {
        while (sequence < ring.head()) {
            EncodedEntry entry = ring.get(sequence);
            if (isNew(entry) && wants(entry, filter)) {
                return true;
            }
            pass(entry);
        }
        return false;
    }

    /** The entry that {@link #seek} found, or first the BEGIN that belongs before it. */
    EncodedEntry peek(Ring ring, Filter filter) {
        EncodedEntry entry = ring.get(sequence);
        return !begun && filter.boundaries() && !entry.kind().standsAlone()
                ? requireNonNull(begin, "a change outside a transaction")
                : entry;
    }

    /** Moves past what {@link #peek} gave. */
    void take(EncodedEntry entry) {
        begun |= !entry.kind().standsAlone();
        if (entry.kind() != EncodedEntry.Kind.BEGIN) {
            pass(entry);
        }
    }

    private boolean isNew(EncodedEntry entry) {
        return entry.kind() == EncodedEntry.Kind.PROVISIONAL || entry.position().isAfter(position);
    }

    private boolean wants(EncodedEntry entry, Filter filter) {
        return switch (entry.kind()) {
            case BEGIN -> false;
            case CHANGE, DDL, ALONE, PROVISIONAL -> entry.passes(filter.tables());
            case END -> begun && filter.boundaries();
        };
    }

    private void pass(EncodedEntry entry) {
        sequence++;
        if (entry.kind() == EncodedEntry.Kind.BEGIN) {
            begin = entry;
        }
        if (entry.kind() != EncodedEntry.Kind.PROVISIONAL && entry.position().isAfter(position)) {
            position = entry.position();
            begun &= entry.kind() != EncodedEntry.Kind.BEGIN && !entry.kind().closes();
        }
    }
}
