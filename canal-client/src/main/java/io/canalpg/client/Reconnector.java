package io.canalpg.client;

import static java.util.Objects.requireNonNullElse;

import com.google.protobuf.MessageLite;
import io.canalpg.internal.client.Refusal;
import io.canalpg.internal.client.ServerLink;
import io.canalpg.internal.protocol.Address;
import io.canalpg.internal.protocol.Backoff;
import io.canalpg.internal.protocol.wire.PacketType;
import java.io.IOException;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps a logged-in link to the server, and repeats a call that a broken one interrupts. One thread makes calls. */
final class Reconnector {
    private static final Logger LOG = LoggerFactory.getLogger(CanalClient.class);
    private static final Duration LONGEST_PAUSE = Duration.ofSeconds(2);

    /** A request and its answer. */
    interface Call<T> {
        T on(ServerLink link) throws IOException, Refusal;
    }

    private final Address address;
    private final String user;
    private final String password;
    private final Duration timeout;
    private final CountDownLatch closed = new CountDownLatch(1);
    private volatile @Nullable ServerLink current;
    private volatile boolean calling;

    Reconnector(Address address, String user, String password, Duration timeout) {
        this.address = address;
        this.user = user;
        this.password = password;
        this.timeout = timeout;
    }

    /** Makes the call, connecting as often as it takes but for no longer than {@code patience}. */
    <T> T call(Duration patience, Call<T> call) {
        Backoff backoff = new Backoff(LONGEST_PAUSE);
        Long failingSince = null;
        while (true) {
            try {
                T result = attempt(call);
                if (failingSince != null) {
                    LOG.info("Connected to {} again. Batches that were not acknowledged come again.", address);
                }
                return result;
            } catch (Refusal e) {
                throw new CanalException(e.name(), e.getMessage(), null);
            } catch (IOException e) {
                requireOpen();
                boolean first = failingSince == null;
                failingSince = requireNonNullElse(failingSince, System.nanoTime());
                if (Duration.ofNanos(System.nanoTime() - failingSince).compareTo(patience) >= 0) {
                    throw unreachable(e);
                }
                if (first) {
                    LOG.warn("Lost {}: {}. Reconnecting.", address, e.getMessage());
                }
                pause(backoff.nextMillis());
            }
        }
    }

    private <T> T attempt(Call<T> call) throws IOException, Refusal {
        ServerLink link = current;
        boolean sound = false;
        calling = true;
        try {
            if (link == null) {
                link = new ServerLink(address, timeout);
                current = link;
                requireOpen();
                link.logIn(user, password);
            }
            requireOpen();
            try {
                T result = call.on(link);
                sound = true;
                return result;
            } catch (Refusal e) {
                sound = true;
                throw e;
            }
        } finally {
            calling = false;
            if (!sound && link != null) {
                current = null;
                link.abort();
            }
        }
    }

    /** Sends a request that has no answer, if {@code link} is still the one in use. Any thread may. */
    boolean send(ServerLink link, PacketType type, MessageLite body) {
        try {
            if (link.equals(current)) {
                link.send(type, body);
                return true;
            }
        } catch (IOException e) {
            // The next call finds it closed, and reconnects.
            link.abort();
        }
        return false;
    }

    @Nullable
    ServerLink current() {
        return current;
    }

    boolean isClosed() {
        return closed.getCount() == 0;
    }

    /** Any thread may close. A call in progress then fails. */
    void close() {
        closed.countDown();
        ServerLink link = current;
        if (link == null) {
            return;
        }
        if (calling) {
            link.abort();
        } else {
            link.close();
        }
    }

    private void requireOpen() {
        if (isClosed()) {
            throw new CanalException(CanalException.CLOSED, "CLOSED: the client has been closed.", null);
        }
    }

    private void pause(long millis) {
        try {
            if (closed.await(millis, TimeUnit.MILLISECONDS)) {
                requireOpen();
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw unreachable(e);
        }
    }

    private CanalException unreachable(Exception cause) {
        String why = cause instanceof UnknownHostException ? "the host name is unknown" : cause.getMessage();
        return new CanalException(
                CanalException.UNREACHABLE,
                "UNREACHABLE: no Canal server at " + address + ": " + requireNonNullElse(why, "interrupted")
                        + ".\nHint: check that it runs, and its canal.ip and canal.port.",
                cause);
    }
}
