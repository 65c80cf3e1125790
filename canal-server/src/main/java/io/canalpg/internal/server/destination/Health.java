package io.canalpg.internal.server.destination;

import io.canalpg.internal.pg.SourceListener;
import io.canalpg.internal.protocol.Failure;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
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
    private Condition condition = new Condition(SourceListener.State.CONNECTING, "no answer from PostgreSQL yet");
    private Set<String> warnings = Set.of();
    private long remindedAt = System.nanoTime();

    Health(String destination) {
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

    synchronized void moveTo(SourceListener.State state, String reason, @Nullable Throwable cause) {
        condition = new Condition(state, reason);
        switch (state) {
            case CONNECTING, STREAMING -> LOG.info("{} is {}", destination, condition);
            case RETRYING -> LOG.warn("{} is {}", destination, condition);
            // Only a bug has a stack trace worth showing.
            case STOPPED -> LOG.error("{} is {}", destination, condition, cause instanceof Failure ? null : cause);
        }
        if (state != SourceListener.State.CONNECTING) {
            firstOutcome.complete(null);
        }
    }

    synchronized void standingWarnings(Set<String> current) {
        boolean remind = System.nanoTime() - remindedAt > REMINDER_NANOS;
        if (remind) {
            remindedAt = System.nanoTime();
        }
        current.stream()
                .filter(warning -> remind || !warnings.contains(warning))
                .forEach(this::warn);
        warnings = current;
    }

    void warn(String message) {
        LOG.warn("{}: {}", destination, message);
    }

    void inform(String message) {
        LOG.info("{}: {}", destination, message);
    }
}
