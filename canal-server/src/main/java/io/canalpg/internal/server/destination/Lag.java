package io.canalpg.internal.server.destination;

import io.canalpg.internal.protocol.Lsn;
import java.util.ArrayDeque;
import java.util.Deque;

/**
 * How far a source's reading is behind its server's log. The age of the last commit would not do, since an idle database
 * has old ones. The capture thread writes one volatile field, and the rest is guarded by this object.
 */
final class Lag {
    private static final int MAX_SIGHTINGS = 4096;

    /** Where the log ended at some time. */
    private record Sighting(Lsn end, long millis) {}

    private final Deque<Sighting> unread = new ArrayDeque<>();
    private Lsn end = Lsn.ZERO;
    private volatile Lsn reached = Lsn.ZERO;

    void reached(Lsn lsn) {
        reached = lsn;
    }

    /** Another server may have a shorter log. */
    synchronized void startAt(Lsn lsn) {
        unread.clear();
        end = lsn;
        reached = lsn;
    }

    synchronized void logEndsAt(Lsn lsn) {
        end = lsn;
        forgetRead();
        if (unread.size() == MAX_SIGHTINGS) {
            unread.removeLast();
        }
        unread.add(new Sighting(lsn, System.currentTimeMillis()));
    }

    long bytes() {
        return bytesFrom(reached);
    }

    synchronized long bytesFrom(Lsn lsn) {
        return Math.max(0, end.max(reached).value() - lsn.value());
    }

    synchronized long millis() {
        forgetRead();
        return unread.isEmpty()
                ? 0
                : System.currentTimeMillis() - unread.element().millis();
    }

    private void forgetRead() {
        while (!unread.isEmpty() && !unread.element().end().isAfter(reached)) {
            unread.remove();
        }
    }
}
