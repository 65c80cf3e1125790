package io.canalpg.client;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.canalpg.internal.client.ServerLink;
import io.canalpg.internal.protocol.Address;
import io.canalpg.internal.protocol.Failure;
import io.canalpg.internal.protocol.Frames;
import io.canalpg.internal.protocol.wire.ClientAck;
import io.canalpg.internal.protocol.wire.ClientRollback;
import io.canalpg.internal.protocol.wire.Get;
import io.canalpg.internal.protocol.wire.PacketType;
import io.canalpg.internal.protocol.wire.Sub;
import io.canalpg.internal.protocol.wire.Unsub;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import org.jspecify.annotations.Nullable;

/**
 * A connection to one destination, as one subscriber.
 *
 * <pre>{@code
 * try (CanalClient client = CanalClient.builder("127.0.0.1:11111", "example").connect()) {
 *     client.subscribe();
 *     client.consume(1000, batch -> batch.changes().forEach(System.out::println));
 * }
 * }</pre>
 *
 * <p>Delivery is at least once, in commit order. A broken connection is made again by the next call, and the batches
 * that were not acknowledged then come again. One thread at a time may subscribe and get; any thread may acknowledge,
 * roll back or close. Calls that fail throw {@link CanalException}.
 *
 * <p>A batch's {@code size} counts kilobytes, or entries if the destination is set to {@code ITEMSIZE}.
 */
public final class CanalClient implements AutoCloseable {
    private static final int DEFAULT_PORT = 11111;
    private static final String DEFAULT_SUBSCRIBER = "1001";
    private static final int UNIT_MILLISECONDS = 2;
    private static final Duration LONGEST_WAIT = Duration.ofDays(1);
    private static final Duration CONSUME_WAIT = Duration.ofSeconds(1);
    private static final Duration FOREVER = ChronoUnit.FOREVER.getDuration();

    private final String destination;
    private final String subscriber;
    private final Duration reconnectFor;
    private final boolean fullBatches;
    private final Reconnector server;

    /** An observer lives only as long as its connection, so it is asked for again on each new one. */
    private @Nullable Sub observation;

    private @Nullable ServerLink observingOn;

    /** Set when another connection took the subscriber, and kept so that a reconnect does not take it back. */
    private @Nullable CanalException takenOver;

    /** Guarded by this object: a close that comes while a handler runs waits for the handler's acknowledgement. */
    private boolean handling;

    private boolean closeWanted;

    private CanalClient(Builder builder) {
        this.destination = builder.destination;
        this.subscriber = builder.subscriber;
        this.reconnectFor = builder.reconnectFor;
        this.fullBatches = builder.fullBatches;
        this.server = new Reconnector(builder.address, builder.user, builder.password, builder.timeout);
    }

    /** {@code server} is {@code host} or {@code host:port}. */
    public static Builder builder(String server, String destination) {
        try {
            return new Builder(Address.parse(server, DEFAULT_PORT), destination);
        } catch (IllegalArgumentException e) {
            throw new IllegalArgumentException(
                    "server \"" + server + "\": " + e.getMessage() + ", as 127.0.0.1:11111 is", e);
        }
    }

    /** Subscribes with the filter that the server has stored for this subscriber, if any. */
    public void subscribe() {
        subscribe("");
    }

    /**
     * Subscribes to the tables whose {@code schema.table} matches one of some comma-separated regular expressions. From
     * then on the server keeps this subscriber's changes until they are acknowledged, connected or not.
     */
    public void subscribe(String filter) {
        Sub request = sub(filter).build();
        server.call(reconnectFor, link -> {
            link.call(PacketType.SUBSCRIPTION, request);
            return link;
        });
        observation = null;
        takenOver = null;
    }

    /** Looks on without subscribing: nothing is kept for this client, and nothing released by it. */
    public void observe(String filter) {
        Sub request = sub(filter).setObserve(true).build();
        observingOn = server.call(reconnectFor, link -> {
            link.call(PacketType.SUBSCRIPTION, request);
            return link;
        });
        observation = request;
        takenOver = null;
    }

    /** Gives up this subscriber's place, and with it whatever it has not yet acknowledged. */
    public void unsubscribe() {
        requireNotTakenOver();
        Unsub request = Unsub.newBuilder()
                .setDestination(destination)
                .setClientId(subscriber)
                .build();
        server.call(reconnectFor, link -> {
            link.call(PacketType.UNSUBSCRIPTION, request);
            return link;
        });
    }

    /** What is there now, acknowledged at once: a crash after this returns loses it. */
    public Batch get(int size) {
        return get(size, Duration.ZERO);
    }

    /** As {@link #get(int)}, but waits up to {@code timeout} for data. */
    public Batch get(int size, Duration timeout) {
        Batch batch = getWithoutAck(size, timeout);
        ack(batch);
        return batch;
    }

    /** What is there now, following any batches that are still unacknowledged. */
    public Batch getWithoutAck(int size) {
        return getWithoutAck(size, Duration.ZERO);
    }

    /** As {@link #getWithoutAck(int)}, but waits up to {@code timeout}, and at most a day, for data. */
    public Batch getWithoutAck(int size, Duration timeout) {
        return fetch(size, timeout, reconnectFor);
    }

    /**
     * Tells the server that a batch is done with. Batches may be acknowledged in any order.
     *
     * @return false if the batch's connection is known to be gone, in which case its entries come again
     */
    public boolean ack(Batch batch) {
        ClientAck request = ClientAck.newBuilder()
                .setDestination(destination)
                .setClientId(subscriber)
                .setBatchId(batch.id())
                .build();
        return batch.isEmpty() || server.send(batch.link(), PacketType.CLIENTACK, request);
    }

    /** Has this batch, and every later one, come again. */
    public void rollback(Batch batch) {
        if (!batch.isEmpty()) {
            rollback(batch.link(), batch.id());
        }
    }

    /** Has everything from the oldest unacknowledged batch on come again. */
    public void rollback() {
        ServerLink link = server.current();
        if (link != null) {
            rollback(link, 0);
        }
    }

    /**
     * Gives each batch to the handler, and acknowledges it when the handler has returned. Reconnects for as long as it
     * takes. Returns when the client is closed or the thread is interrupted.
     */
    public <E extends Exception> void consume(int size, BatchHandler<E> handler) throws E {
        while (!isEnding()) {
            Batch batch;
            try {
                batch = fetch(size, CONSUME_WAIT, FOREVER);
            } catch (CanalException e) {
                if (isEnding()) {
                    return;
                }
                throw e;
            }
            if (!batch.isEmpty() && beginHandling()) {
                handle(batch, handler);
            }
        }
    }

    /** Closes the connection, once a running handler has finished. The subscriber keeps its place. */
    @Override
    public void close() {
        synchronized (this) {
            closeWanted = true;
            if (handling) {
                return;
            }
        }
        server.close();
    }

    private <E extends Exception> void handle(Batch batch, BatchHandler<E> handler) throws E {
        boolean handled = false;
        try {
            handler.handle(batch);
            handled = true;
        } finally {
            if (handled) {
                ack(batch);
            } else {
                rollback(batch);
            }
            if (endHandling()) {
                server.close();
            }
        }
    }

    private synchronized boolean beginHandling() {
        handling = !closeWanted;
        return handling;
    }

    /** Tells whether a close came meanwhile. */
    private synchronized boolean endHandling() {
        handling = false;
        return closeWanted;
    }

    private synchronized boolean isEnding() {
        return closeWanted || Thread.currentThread().isInterrupted();
    }

    private Batch fetch(int size, Duration timeout, Duration patience) {
        if (size < 1 || timeout.isNegative()) {
            throw new IllegalArgumentException(
                    "size must be positive and timeout not negative: " + size + ", " + timeout);
        }
        requireNotTakenOver();
        Duration wait = timeout.compareTo(LONGEST_WAIT) > 0 ? LONGEST_WAIT : timeout;
        Get request = Get.newBuilder()
                .setDestination(destination)
                .setClientId(subscriber)
                .setFetchSize(size)
                .setTimeout(wait.toMillis() == 0 ? -1 : wait.toMillis())
                .setUnit(UNIT_MILLISECONDS)
                .setFirstData(!fullBatches)
                .build();
        try {
            // A subscriber is not made again on a new link: if the server has lost it, that is a gap to be reported.
            return server.call(patience, link -> {
                if (observation != null && !link.equals(observingOn)) {
                    link.call(PacketType.SUBSCRIPTION, observation);
                    observingOn = link;
                }
                return new Batch(link.get(request, wait), link);
            });
        } catch (CanalException e) {
            if (e.code().equals(Failure.Code.TAKEN_OVER.name())) {
                takenOver = e;
            }
            throw e;
        }
    }

    private void requireNotTakenOver() {
        if (takenOver != null) {
            throw new CanalException(takenOver.code(), takenOver.getMessage(), null);
        }
    }

    private void rollback(ServerLink link, long batchId) {
        // If this is not sent, the link is gone, and the server has rolled back by itself.
        server.send(
                link,
                PacketType.CLIENTROLLBACK,
                ClientRollback.newBuilder()
                        .setDestination(destination)
                        .setClientId(subscriber)
                        .setBatchId(batchId)
                        .build());
    }

    private Sub.Builder sub(String filter) {
        if (filter.getBytes(UTF_8).length > Frames.MAX_FILTER_BYTES) {
            throw new IllegalArgumentException("a filter may have at most " + Frames.MAX_FILTER_BYTES + " bytes");
        }
        return Sub.newBuilder()
                .setDestination(destination)
                .setClientId(subscriber)
                .setFilter(filter);
    }

    /** The settings of a client. */
    public static final class Builder {
        private final Address address;
        private final String destination;
        private String subscriber = DEFAULT_SUBSCRIBER;
        private String user = "";
        private String password = "";
        private Duration timeout = Duration.ofSeconds(30);
        private Duration reconnectFor = Duration.ofMinutes(1);
        private boolean fullBatches;

        private Builder(Address address, String destination) {
            this.address = address;
            this.destination = requireNonNull(destination);
        }

        /** Whose cursor to read by. The default, 1001, is that of Canal's own Java client. */
        public Builder subscriber(String name) {
            subscriber = requireNonNull(name);
            return this;
        }

        public Builder login(String name, String secret) {
            user = requireNonNull(name);
            password = requireNonNull(secret);
            return this;
        }

        /** How long the server may stay silent before the connection counts as broken. The default is 30 s. */
        public Builder networkTimeout(Duration duration) {
            if (duration.toMillis() < 1) {
                throw new IllegalArgumentException("the network timeout must be positive: " + duration);
            }
            timeout = duration;
            return this;
        }

        /** How long a call tries to reconnect before it fails. The default is one minute. */
        public Builder reconnectFor(Duration duration) {
            reconnectFor = requireNonNull(duration);
            return this;
        }

        /** Makes a timed get wait for a full batch, as Canal's does, instead of returning at the first data. */
        public Builder waitForFullBatches() {
            fullBatches = true;
            return this;
        }

        /** Connects and logs in. Fails at once if the server is not there. */
        public CanalClient connect() {
            CanalClient client = new CanalClient(this);
            client.server.call(Duration.ZERO, link -> link);
            return client;
        }
    }
}
