package io.canalpg.internal.server;

import io.canalpg.internal.server.config.DestinationConfig;
import io.canalpg.internal.server.config.ServerConfig;
import io.canalpg.internal.server.destination.Destination;
import io.canalpg.internal.server.net.ClientPort;
import io.canalpg.internal.store.state.DataFolder;
import io.canalpg.internal.store.state.StateStore;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** The composition root: makes every part of a running server, and takes them down in order. */
public final class Daemon implements AutoCloseable {
    private final DataFolder data;
    private final Map<String, Destination> destinations = new LinkedHashMap<>();
    private final ClientPort port;

    /**
     * State is opened before the port, so that no client finds a destination missing, and the port before any source,
     * so that a server which cannot listen has not touched a database.
     */
    public Daemon(ServerConfig config) {
        data = DataFolder.lock(config.dataFolder());
        try {
            for (DestinationConfig destination : config.destinations()) {
                StateStore state = data.stateOf(destination.name());
                destinations.put(destination.name(), Destination.open(destination, state, config.flushPeriod()));
            }
            port = new ClientPort(config.bind(), config.credentials(), Map.copyOf(destinations));
        } catch (RuntimeException e) {
            closeDestinations();
            throw e;
        }
        destinations.values().forEach(Destination::start);
    }

    /** Waits until each destination streams, retries or has stopped, but for no longer than {@code patience}. */
    public List<Destination> awaitFirstOutcomes(Duration patience) {
        CompletableFuture.allOf(destinations.values().stream()
                        .map(destination -> destination.health().firstOutcome())
                        .toArray(CompletableFuture<?>[]::new))
                .completeOnTimeout(null, patience.toMillis(), TimeUnit.MILLISECONDS)
                .join();
        return List.copyOf(destinations.values());
    }

    @Override
    public void close() {
        port.close();
        closeDestinations();
    }

    /** Side by side, since each may wait a moment for its database. */
    private void closeDestinations() {
        destinations.values().stream()
                .map(destination -> CompletableFuture.runAsync(destination::close, task -> new Thread(task).start()))
                .toList()
                .forEach(CompletableFuture::join);
        data.close();
    }
}
