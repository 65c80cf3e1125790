package io.canalpg.internal.server.destination;

import io.canalpg.internal.protocol.Failure;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * What is known about how a destination fares. Each change is logged once, and a standing warning again every hour.
 * Its source's threads and its state thread report here, under this object's lock.
 */
public final class Health {
    private static final Logger LOG = LoggerFactory.getLogger(Health.class);
    private static final long REMINDER_NANOS = Duration.ofHours(1).toNanos();

    private final String destination;
    private final CompletableFuture<Void> firstOutcome = new CompletableFuture<>();
    private Condition condition = new Condition(Condition.State.CONNECTING, "no answer yet", null);
    private Set<String> warnings = Set.of();
    private long replacedValues;
    private long nextReplacementLogged = 1;
    private long remindedAt = System.nanoTime();

    public Health(String destination) {
        this.destination = destination;
    }

    public synchronized Condition condition() {
        return condition;
    }

    public synchronized Set<String> warnings() {
        return warnings;
    }

    /** Completes when the first attempt to stream has ended one way or another. */
    public CompletableFuture<Void> firstOutcome() {
        return firstOutcome;
    }

    public synchronized void moveTo(Condition next) {
        if (next.state() == condition.state() && next.reason().equals(condition.reason())) {
            return;
        }
        condition = next;
        switch (next.state()) {
            case IDLE, STANDBY, CONNECTING, STREAMING -> LOG.info("{} is {}", destination, next);
            case RETRYING -> LOG.warn("{} is {}", destination, next);
            // Only a bug has a stack trace worth showing.
            case STOPPED ->
                LOG.error("{} is {}", destination, next, next.cause() instanceof Failure ? null : next.cause());
        }
        if (next.state() != Condition.State.CONNECTING) {
            firstOutcome.complete(null);
        }
    }

    public synchronized void standingWarnings(Set<String> current) {
        boolean remind = System.nanoTime() - remindedAt > REMINDER_NANOS;
        if (remind) {
            remindedAt = System.nanoTime();
        }
        current.stream()
                .filter(warning -> remind || !warnings.contains(warning))
                .forEach(this::warn);
        warnings = current;
    }

    /** Counts a value whose bad characters were replaced, and logs the first, the tenth, the hundredth and so on. */
    public synchronized void textReplaced(String column) {
        if (++replacedValues == nextReplacementLogged) {
            nextReplacementLogged *= 10;
            warn("Values with bad characters replaced since the start: " + replacedValues + ", the latest in " + column
                    + ".");
        }
    }

    public void warn(String message) {
        LOG.warn("{}: {}", destination, message);
    }

    public void inform(String message) {
        LOG.info("{}: {}", destination, message);
    }
}
