package io.canalpg.internal.server.destination;

import io.canalpg.internal.server.config.DestinationConfig;
import io.canalpg.internal.store.MemoryStore;
import java.util.OptionalLong;

/**
 * Warns when a full ring stands still, and when the slot keeps too much WAL, again each time that doubles. Owned by the
 * source's watch thread.
 */
final class RetentionAlarm {
    private final DestinationConfig config;
    private final MemoryStore store;
    private final Health health;
    private long nextWarningBytes;
    private OptionalLong lastFullAt = OptionalLong.empty();
    private boolean stallReported;

    RetentionAlarm(DestinationConfig config, MemoryStore store, Health health) {
        this.config = config;
        this.store = store;
        this.health = health;
        this.nextWarningBytes = config.walWarningBytes();
    }

    void observe(long retainedBytes) {
        OptionalLong fullAt = store.fullAt();
        boolean stalled = fullAt.isPresent() && fullAt.equals(lastFullAt);
        if (stalled && !stallReported) {
            health.warn("The ring is full, and no subscriber gets anything newer. " + blame());
        }
        stallReported = stalled || (stallReported && fullAt.isPresent());
        lastFullAt = fullAt;

        if (retainedBytes > nextWarningBytes) {
            nextWarningBytes = 2 * retainedBytes;
            health.warn("Slot \"" + config.source().slot() + "\" keeps " + (retainedBytes >> 20)
                    + " MB of WAL on the server's disk. " + blame());
        } else if (retainedBytes <= config.walWarningBytes() && nextWarningBytes > config.walWarningBytes()) {
            nextWarningBytes = config.walWarningBytes();
            health.inform("The slot's WAL is back to " + (retainedBytes >> 20) + " MB.");
        }
    }

    private String blame() {
        return store.laggards()
                .map(names -> names.isEmpty()
                        ? "Nobody has subscribed, so nothing is released. Start a consumer, or run bin/canal drop."
                        : "It waits for subscriber " + String.join(", ", names)
                                + ". Start that consumer, or have it unsubscribe.")
                .orElse("No subscriber is behind: look in pg_stat_activity for a long transaction.");
    }
}
