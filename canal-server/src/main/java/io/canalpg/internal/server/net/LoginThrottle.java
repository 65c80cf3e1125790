package io.canalpg.internal.server.net;

import io.canalpg.internal.protocol.Failure;
import io.netty.util.concurrent.EventExecutor;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Slows the guessing of passwords. After a few failures, an address's attempts take turns that grow further apart, over
 * however many connections they come. Safe for any thread.
 */
public final class LoginThrottle {
    private static final Logger LOG = LoggerFactory.getLogger(LoginThrottle.class);
    private static final int FREE_FAILURES = 3;
    private static final long FIRST_PAUSE_NANOS = Duration.ofMillis(250).toNanos();
    private static final long LONGEST_PAUSE_NANOS = Duration.ofSeconds(2).toNanos();
    private static final long LONGEST_QUEUE_NANOS = Duration.ofSeconds(10).toNanos();
    private static final long MEMORY_NANOS = Duration.ofMinutes(1).toNanos();
    private static final int MAX_ADDRESSES = 10_000;

    private static final class Suspect {
        int failures;
        long failedAt;
        long nextTurn = System.nanoTime();
    }

    /** The least recently seen come first. */
    private final Map<String, Suspect> suspects = new LinkedHashMap<>(16, 0.75f, true);

    /** Runs {@code check} on {@code loop} when its turn has come, and completes with the result. */
    @SuppressWarnings("FutureReturnValueIgnored") // the task completes the result
    public CompletableFuture<Boolean> attempt(@Nullable SocketAddress peer, EventExecutor loop, BooleanSupplier check) {
        String address =
                peer instanceof InetSocketAddress inet ? inet.getAddress().getHostAddress() : "";
        CompletableFuture<Boolean> result = new CompletableFuture<>();
        Runnable task = () -> result.complete(note(address, check.getAsBoolean()));
        long wait = takeTurn(address);
        if (wait > LONGEST_QUEUE_NANOS) {
            result.completeExceptionally(new Failure(
                    Failure.Code.LOGIN_FAILED,
                    "too many logins from this address have failed.",
                    "try again in a minute."));
        } else if (wait > 0) {
            loop.schedule(task, wait, TimeUnit.NANOSECONDS);
        } else {
            task.run();
        }
        return result;
    }

    private synchronized long takeTurn(String address) {
        long now = System.nanoTime();
        suspects.computeIfPresent(address, (key, known) -> now - known.failedAt > MEMORY_NANOS ? null : known);
        Suspect suspect = suspects.get(address);
        if (suspect == null || suspect.failures < FREE_FAILURES) {
            return 0;
        }
        long wait = Math.max(0, suspect.nextTurn - now)
                + Math.min(LONGEST_PAUSE_NANOS, FIRST_PAUSE_NANOS << Math.min(8, suspect.failures - FREE_FAILURES));
        suspect.nextTurn = wait > LONGEST_QUEUE_NANOS ? suspect.nextTurn : now + wait;
        return wait;
    }

    /** A success forgives nothing, or a good client would shield a guesser on its host. */
    private synchronized boolean note(String address, boolean admitted) {
        if (!admitted) {
            Suspect suspect = suspects.computeIfAbsent(address, first -> new Suspect());
            suspect.failedAt = System.nanoTime();
            if (++suspect.failures == FREE_FAILURES) {
                LOG.warn(
                        "{} logins from {} have failed. Its next ones are slowed until none has for a minute.",
                        FREE_FAILURES,
                        address);
            }
            if (suspects.size() > MAX_ADDRESSES) {
                suspects.remove(suspects.keySet().iterator().next());
            }
        }
        return admitted;
    }
}
