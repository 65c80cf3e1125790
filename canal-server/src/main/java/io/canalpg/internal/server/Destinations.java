package io.canalpg.internal.server;

import io.canalpg.internal.protocol.Address;
import io.canalpg.internal.protocol.Failure;
import io.canalpg.internal.server.cluster.Election;
import io.canalpg.internal.server.config.DestinationConfig;
import io.canalpg.internal.server.config.ServerConfig;
import io.canalpg.internal.server.destination.Closing;
import io.canalpg.internal.server.destination.Condition;
import io.canalpg.internal.server.destination.Destination;
import io.canalpg.internal.server.destination.Health;
import io.canalpg.internal.store.state.DataFolder;
import io.canalpg.internal.store.state.Ledger;
import io.canalpg.internal.store.state.StateStore;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentSkipListMap;
import org.jspecify.annotations.Nullable;

/** The destinations that a server has. One thread at a time changes them: the main one, then the scanner's. Any reads. */
final class Destinations implements AutoCloseable {
    private final Duration flushPeriod;
    private final DataFolder data;
    private final Map<String, Destination> byName = new ConcurrentSkipListMap<>();

    /** Null on a single server. */
    private final @Nullable Election election;

    Destinations(ServerConfig config, DataFolder data, Address advertised) {
        this.flushPeriod = config.flushPeriod();
        this.data = data;
        this.election = config.ensemble()
                .map(ensemble -> new Election(ensemble, advertised))
                .orElse(null);
    }

    /** A live view. */
    Map<String, Destination> byName() {
        return Collections.unmodifiableMap(byName);
    }

    /** Opens it, and does not start it. */
    Destination add(DestinationConfig config) {
        return put(config, new Health(config.name()));
    }

    void start() {
        byName.values().forEach(Destination::start);
        if (election != null) {
            election.start();
        }
    }

    /** Its clients are hung up on, and find it again. Throws, with the old settings running, if the new ones cannot be opened. */
    void replace(Destination old, DestinationConfig next) {
        boolean ran = old.running().isPresent();
        stop(old);
        old.health().moveTo(new Condition(Condition.State.CONNECTING, "its settings have changed", null));
        Destination opened = put(next, old.health());
        if (ran && election == null && opened.running().isEmpty()) {
            put(old.config(), old.health()).start();
            throw (Failure)
                    opened.reach(false).handle((none, failure) -> failure).join();
        }
        opened.start();
    }

    void remove(Destination destination) {
        byName.remove(destination.config().name());
        stop(destination);
    }

    private Destination put(DestinationConfig config, Health health) {
        StateStore state = data.stateOf(config.name());
        Destination destination = election == null
                ? Destination.open(config, state, flushPeriod, health, false)
                : election.seat(config, flushPeriod, state, health);
        byName.put(config.name(), destination);
        return destination;
    }

    private void stop(Destination destination) {
        if (election == null) {
            destination.close();
        } else {
            election.unseat(destination);
        }
    }

    /** The slots of those that have state in the data folder, but no settings. */
    Map<String, List<String>> orphans() {
        Map<String, List<String>> slots = new TreeMap<>();
        for (String name : data.destinations()) {
            try {
                if (!byName.containsKey(name)) {
                    slots.put(name, new Ledger(data.stateOf(name)).slots());
                }
            } catch (Failure e) {
                slots.put(name, List.of("unknown, since its state cannot be read"));
            }
        }
        return slots;
    }

    @Override
    public void close() {
        if (election == null) {
            Closing.all(byName.values(), Destination::close);
        } else {
            election.close();
        }
    }
}
