package io.canalpg.internal.server.destination;

import io.canalpg.internal.protocol.Failure;
import io.canalpg.internal.server.config.DestinationConfig;
import io.canalpg.internal.store.Feed;
import io.canalpg.internal.store.Holder;
import io.canalpg.internal.store.state.StateStore;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/**
 * A named stream, as the client port sees it. Any thread may call, and no call but {@link #close} blocks: what needs
 * the disk runs on the destination's state thread.
 */
public interface Destination extends AutoCloseable {
    DestinationConfig config();

    Health health();

    void start();

    /** Completes when the subscriber and its filter are durable. An empty filter leaves the present one. */
    CompletableFuture<Feed> subscribe(String subscriber, String filter, Holder holder);

    CompletableFuture<Feed> observe(String filter, Holder holder);

    /** Starts reading as a subscriber that exists, displacing any earlier holder. */
    CompletableFuture<Feed> attach(String subscriber, Holder holder);

    CompletableFuture<Void> unsubscribe(String subscriber);

    @Override
    void close();

    /**
     * A destination whose state cannot be opened is kept all the same, so that its clients learn why. In a cluster,
     * state that is merely out of reach is thrown instead, to be tried again.
     */
    static Destination open(
            DestinationConfig config, StateStore state, Duration flushPeriod, Health health, boolean clustered) {
        try {
            return new LiveDestination(config, state, flushPeriod, health);
        } catch (Failure e) {
            if (clustered && e.code() == Failure.Code.STATE_UNAVAILABLE) {
                throw e;
            }
            return new BrokenDestination(config, e, health);
        }
    }
}
