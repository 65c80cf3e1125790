package io.canalpg.internal.server;

import io.canalpg.internal.protocol.Address;
import io.canalpg.internal.server.cluster.Election;
import io.canalpg.internal.server.config.DestinationConfig;
import io.canalpg.internal.server.config.ServerConfig;
import io.canalpg.internal.server.destination.Closing;
import io.canalpg.internal.server.destination.Destination;
import io.canalpg.internal.server.destination.Health;
import io.canalpg.internal.server.net.ClientPort;
import io.canalpg.internal.store.state.DataFolder;
import io.canalpg.internal.store.state.StateStore;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** The composition root: makes every part of a running server, and takes them down in order. */
public final class Daemon implements AutoCloseable {
    private final DataFolder data;
    private final Map<String, Destination> destinations = new LinkedHashMap<>();
    private final ClientPort port;

    /** Null on a single server. */
    private final @Nullable Election election;

    /**
     * State is opened before the port, so that no client finds a destination missing, and the port before any source,
     * so that a server which cannot listen has not touched a database.
     */
    public Daemon(ServerConfig config, Address advertised) {
        data = DataFolder.lock(config.dataFolder());
        election = config.ensemble()
                .map(ensemble -> new Election(ensemble, advertised))
                .orElse(null);
        try {
            for (DestinationConfig destination : config.destinations()) {
                StateStore state = data.stateOf(destination.name());
                destinations.put(
                        destination.name(),
                        election == null
                                ? Destination.open(
                                        destination, state, config.flushPeriod(), new Health(destination.name()), false)
                                : election.seat(destination, config.flushPeriod(), state));
            }
            port = new ClientPort(config.bind(), config.credentials(), Map.copyOf(destinations));
        } catch (RuntimeException e) {
            closeDestinations();
            throw e;
        }
        destinations.values().forEach(Destination::start);
        if (election != null) {
            election.start();
        }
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

    private void closeDestinations() {
        if (election == null) {
            Closing.all(destinations.values(), Destination::close);
        } else {
            election.close();
        }
        data.close();
    }
}
