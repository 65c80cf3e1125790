package io.canalpg.internal.server.destination;

import io.canalpg.internal.protocol.Failure;
import io.canalpg.internal.server.config.DestinationConfig;
import io.canalpg.internal.store.Feed;
import io.canalpg.internal.store.Holder;
import java.util.concurrent.CompletableFuture;

/** A destination that never ran. It answers every request with the reason. */
final class BrokenDestination implements Destination {
    private final DestinationConfig config;
    private final Failure failure;
    private final Health health;

    BrokenDestination(DestinationConfig config, Failure failure, Health health) {
        this.config = config;
        this.failure = failure;
        this.health = health;
    }

    @Override
    public DestinationConfig config() {
        return config;
    }

    @Override
    public Health health() {
        return health;
    }

    @Override
    public void start() {
        health.moveTo(Condition.of(Condition.State.STOPPED, failure));
    }

    @Override
    public CompletableFuture<Feed> subscribe(String subscriber, String filter, Holder holder) {
        throw failure;
    }

    @Override
    public CompletableFuture<Feed> observe(String filter, Holder holder) {
        throw failure;
    }

    @Override
    public CompletableFuture<Feed> attach(String subscriber, Holder holder) {
        throw failure;
    }

    @Override
    public CompletableFuture<Void> unsubscribe(String subscriber) {
        throw failure;
    }

    @Override
    public void close() {
        // Nothing was opened.
    }
}
