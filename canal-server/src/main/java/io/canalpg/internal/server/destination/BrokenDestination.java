package io.canalpg.internal.server.destination;

import io.canalpg.internal.protocol.Failure;
import io.canalpg.internal.server.config.DestinationConfig;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** A destination that never ran. It answers every request with the reason. */
record BrokenDestination(DestinationConfig config, Health health, Failure failure) implements Destination {
    @Override
    public void start() {
        health.moveTo(Condition.of(Condition.State.STOPPED, failure));
    }

    @Override
    public CompletableFuture<LiveDestination> reach(boolean wanted) {
        return CompletableFuture.failedFuture(failure);
    }

    @Override
    public Optional<LiveDestination> running() {
        return Optional.empty();
    }

    @Override
    public void close() {
        // Nothing was opened.
    }
}
