package io.canalpg.internal.server.kafka;

import io.canalpg.internal.protocol.Backoff;
import io.canalpg.internal.protocol.Failure;
import io.canalpg.internal.store.Delivery;
import io.canalpg.internal.store.Demand;
import io.canalpg.internal.store.Feed;
import java.time.Duration;
import java.util.List;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentSkipListSet;
import java.util.concurrent.CopyOnWriteArraySet;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.Stream;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.errors.InterruptException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Reads a feed into Kafka, and acknowledges a batch once the brokers have all of it. After any failure it goes back to its
 * cursor with a new producer, so changes may come twice, and the last word on each row is the right one. It owns a thread.
 */
public final class KafkaSink implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(KafkaSink.class);
    private static final Demand BATCH = new Demand(Integer.MAX_VALUE, 1 << 20, true, false);
    private static final Duration TICK = Duration.ofMillis(100);
    private static final Duration PATIENCE = Duration.ofSeconds(5);
    private static final int MAX_WARNINGS = 20;

    private final KafkaSettings settings;
    private final Feed feed;
    private final Runnable proveElected;
    private final Thread thread;
    private final Backoff backoff = new Backoff(PATIENCE);
    private final CountDownLatch closing = new CountDownLatch(1);
    private final Set<String> warnings = new CopyOnWriteArraySet<>();
    private volatile @Nullable Failure failure;
    /** The batches that the brokers have yet to acknowledge. */
    private final NavigableSet<Long> underway = new ConcurrentSkipListSet<>();

    private volatile Runnable onStall = () -> {};

    /** When its cursor last moved, or it had nothing to do. */
    private volatile long movedAtNanos = System.nanoTime();

    /** {@code proveElected} throws if this server has been deposed. */
    public KafkaSink(String destination, KafkaSettings settings, Feed feed, Runnable proveElected) {
        this.settings = settings;
        this.feed = feed;
        this.proveElected = proveElected;
        this.thread = new Thread(this::run, "kafka-" + destination);
    }

    public void start() {
        thread.start();
    }

    /** Why nothing reaches Kafka, if that is so. */
    public Optional<Failure> trouble() {
        return Optional.ofNullable(failure)
                .or(
                        () -> System.nanoTime() - movedAtNanos < PATIENCE.toNanos()
                                ? Optional.empty()
                                : Optional.of(
                                        new Failure(
                                                Failure.Code.KAFKA_DOWN,
                                                "Kafka at " + settings + " acknowledges nothing.",
                                                "check that the brokers run, and that enough replicas are in sync. Changes are kept meanwhile.")));
    }

    /** To be called now and then. Returns its trouble, and what consumers cannot tell from the messages. */
    public List<String> review() {
        Optional<Failure> trouble = trouble();
        if (trouble.isPresent() && !underway.isEmpty()) {
            onStall.run();
        }
        return Stream.concat(trouble.map(Failure::getMessage).stream(), warnings.stream())
                .toList();
    }

    private void run() {
        try {
            do {
                attempt();
                underway.clear();
                feed.rollBackAll();
            } while (!closing.await(backoff.nextMillis(), TimeUnit.MILLISECONDS));
        } catch (InterruptedException | InterruptException e) {
            LOG.debug("The brokers did not answer before the end.");
        }
    }

    private void attempt() throws InterruptedException {
        try (Topics topics = new Topics(settings);
                Courier courier = new Courier(settings)) {
            onStall = () -> topics.lookForDeleted(courier::abandon);
            topics.brokers();
            courier.fenceOthers();
            // In this order, whoever is elected later also fences later.
            proveElected.run();
            publish(new Composer(settings, topics, this::warn), courier);
        } catch (InterruptException e) {
            throw e;
        } catch (Failure e) {
            failure = e;
        } catch (KafkaException e) {
            failure = KafkaFailures.explain(e, settings);
        } catch (RuntimeException | OutOfMemoryError e) {
            if (failure == null) {
                LOG.error("Publishing to Kafka has failed", e);
            }
            failure = new Failure(
                    Failure.Code.INTERNAL,
                    "publishing to Kafka has failed with " + e.getClass().getSimpleName() + ".",
                    "the log has more.");
        }
    }

    private void publish(Composer composer, Courier courier) throws InterruptedException {
        while (closing.getCount() > 0) {
            List<ProducerRecord<byte[], byte[]>> records;
            Delivery batch;
            try {
                batch = next(courier);
                records = composer.compose(batch);
            } catch (Failure | KafkaException e) {
                // What is under way would only have to be sent again.
                courier.finish();
                throw e;
            }
            if (!batch.entries().isEmpty()) {
                underway.add(batch.batchId());
                courier.send(records, () -> delivered(batch.batchId()));
            } else if (underway.isEmpty()) {
                moved();
            }
        }
        courier.finish();
    }

    private Delivery next(Courier courier) throws InterruptedException {
        CompletableFuture<Delivery> batch = feed.poll(BATCH);
        try {
            if (!batch.isDone()) {
                courier.commit();
            }
            return batch.get(TICK.toMillis(), TimeUnit.MILLISECONDS);
        } catch (TimeoutException | ExecutionException e) {
            return expire(batch);
        } catch (RuntimeException e) {
            expire(batch);
            throw e;
        }
    }

    private Delivery expire(CompletableFuture<Delivery> batch) throws InterruptedException {
        feed.expire();
        try {
            return batch.get();
        } catch (ExecutionException e) {
            throw e.getCause() instanceof Failure refusal ? refusal : new IllegalStateException(e);
        }
    }

    private void delivered(long batchId) {
        feed.acknowledge(batchId);
        underway.remove(batchId);
        if (underway.lower(batchId) == null) {
            moved();
        }
    }

    private void moved() {
        movedAtNanos = System.nanoTime();
        failure = null;
    }

    private void warn(String warning) {
        if (warnings.size() < MAX_WARNINGS) {
            warnings.add(warning);
        }
    }

    /** Gives what is under way a moment to arrive, so that it need not be sent again. */
    @Override
    public void close() {
        closing.countDown();
        try {
            thread.join(trouble().isEmpty() ? PATIENCE.toMillis() : 1);
            thread.interrupt();
            thread.join();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
