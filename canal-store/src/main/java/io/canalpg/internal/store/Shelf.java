package io.canalpg.internal.store;

import io.canalpg.internal.protocol.EncodedEntry;
import io.canalpg.internal.store.log.Window;

/** Consecutive entries that a cursor can read without waiting: the ring, or a window on the log. */
interface Shelf {
    /** The number after its last entry. */
    long head();

    EncodedEntry get(long sequence);

    static Shelf of(Window window) {
        return new Shelf() {
            @Override
            public long head() {
                return window.end();
            }

            @Override
            public EncodedEntry get(long sequence) {
                return window.entries().get((int) (sequence - window.first()));
            }
        };
    }
}
