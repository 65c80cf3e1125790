package io.canalpg.internal.server.destination;

import io.canalpg.internal.pg.snapshot.SnapshotStatus;
import io.canalpg.internal.protocol.Failure;
import io.canalpg.internal.server.config.DestinationConfig;
import io.canalpg.internal.server.kafka.KafkaSettings;
import io.canalpg.internal.store.Pending;
import io.canalpg.internal.store.StoreStatus;
import io.canalpg.internal.store.Traffic;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A destination at one instant, as the HTTP API gives it. The names of the fields are those of the JSON. */
public record Status(
        String name,
        String state,
        String reason,
        List<String> warnings,
        long replacedValues,
        @Nullable Storage store,
        List<Source> sources,
        List<Subscriber> subscribers) {
    /** Its {@code kind} is memory or file */
    public record Storage(
            String kind,
            long bytes,
            long capacityBytes,
            long blockedMillis,
            Traffic put,
            Traffic got,
            Traffic acknowledged) {}

    /**
     * One source.
     *
     * @param checkpoint the LSN that PostgreSQL is told
     * @param walSafeBytes how much more WAL may be written before the slot is lost; -1 if there is no limit
     * @param protection how it is protected against a failover, or why not
     */
    public record Source(
            String name,
            String state,
            String reason,
            String slot,
            String checkpoint,
            long lagBytes,
            double lagSeconds,
            long walHeldBytes,
            long walSafeBytes,
            long receivedBytes,
            boolean failoverProtected,
            String protection,
            SnapshotStatus snapshot) {}

    /** Its {@code state} is connected, away or overtaken; or for the output to Kafka, retrying or stopped */
    public record Subscriber(
            String name,
            String state,
            String reason,
            String filter,
            boolean reserved,
            long lagEntries,
            long lagBytes,
            double lagSeconds,
            int outstandingBatches) {}

    public static Status of(Destination destination) {
        Health health = destination.health();
        Condition condition = health.condition();
        Optional<LiveDestination> live = destination.running();
        Optional<StoreStatus> store = live.map(LiveDestination::storeStatus);
        List<LiveSource> sources = live.map(LiveDestination::sources).orElse(List.of());
        DestinationConfig config = destination.config();
        return new Status(
                config.name(),
                condition.stateName(),
                condition.reason(),
                health.warnings(),
                health.replacedValues(),
                store.map(now -> new Storage(
                                config.log().isPresent() ? "file" : "memory",
                                now.bytes(),
                                now.capacityBytes(),
                                now.blockedMillis(),
                                now.put(),
                                now.got(),
                                now.acknowledged()))
                        .orElse(null),
                sources.stream().map(LiveSource::status).toList(),
                store.map(StoreStatus::subscribers).orElse(List.of()).stream()
                        .map(subscriber -> of(
                                subscriber,
                                sources,
                                config,
                                live.filter(any -> subscriber.name().equals(KafkaSettings.SUBSCRIBER))
                                        .flatMap(LiveDestination::sinkTrouble)))
                        .toList());
    }

    private static Subscriber of(
            StoreStatus.Subscriber subscriber,
            List<LiveSource> sources,
            DestinationConfig config,
            Optional<Failure> trouble) {
        Pending pending = subscriber.pending();
        long bytes = 0;
        long millis = pending == null || pending.commitMillis() == 0
                ? 0
                : System.currentTimeMillis() - pending.commitMillis();
        for (LiveSource source : sources) {
            bytes += pending != null && pending.source().equals(source.name())
                    ? source.lag().bytesFrom(pending.position().lsn())
                    : source.lag().bytes();
            millis = Math.max(millis, source.lag().millis());
        }
        Map.Entry<String, String> state = stateOf(subscriber, trouble);
        return new Subscriber(
                subscriber.name(),
                state.getKey(),
                state.getValue(),
                subscriber.filter(),
                config.reservedSubscribers().contains(subscriber.name()),
                subscriber.entriesBehind(),
                bytes,
                millis / 1000.0,
                subscriber.outstandingBatches());
    }

    /** With its reason. */
    private static Map.Entry<String, String> stateOf(StoreStatus.Subscriber subscriber, Optional<Failure> trouble) {
        if (!subscriber.missed().isEmpty()) {
            return Map.entry("overtaken", subscriber.missed());
        }
        if (trouble.isPresent()) {
            return Map.entry(
                    trouble.get().code() == Failure.Code.KAFKA_DOWN ? "retrying" : "stopped",
                    trouble.get().problem());
        }
        return subscriber.holder().isEmpty()
                ? Map.entry(
                        "away",
                        "since "
                                + Instant.ofEpochMilli(subscriber.awaySinceMillis())
                                        .truncatedTo(ChronoUnit.SECONDS))
                : Map.entry("connected", "from " + subscriber.holder());
    }
}
