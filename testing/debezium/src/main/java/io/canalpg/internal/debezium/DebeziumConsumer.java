package io.canalpg.internal.debezium;

import io.canalpg.internal.benchmarks.Tally;
import io.debezium.embedded.Connect;
import io.debezium.engine.ChangeEvent;
import io.debezium.engine.DebeziumEngine;
import java.util.Map;
import java.util.Properties;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.source.SourceRecord;

/**
 * Debezium Engine, tuned: in the consumer's own process, with large batches, a short poll, and records that are
 * never serialised. Arguments: the rows to wait for, then the port, database, user, password, slot, publication, plugin and snapshot mode.
 */
public final class DebeziumConsumer {
    private DebeziumConsumer() {}

    public static void main(String[] arguments) {
        Tally tally = new Tally(Long.parseLong(arguments[0]));
        Properties settings = new Properties();
        settings.putAll(Map.of(
                "database.hostname", "127.0.0.1",
                "database.port", arguments[1],
                "database.dbname", arguments[2],
                "database.user", arguments[3],
                "database.password", arguments[4],
                "slot.name", arguments[5],
                "publication.name", arguments[6],
                "publication.autocreate.mode", "disabled",
                "plugin.name", arguments[7],
                "snapshot.mode", arguments[8]));
        settings.putAll(Map.of(
                "name", "peer",
                "topic.prefix", "peer",
                "connector.class", "io.debezium.connector.postgresql.PostgresConnector",
                "offset.storage", "org.apache.kafka.connect.storage.MemoryOffsetBackingStore",
                "max.batch.size", "8192",
                "max.queue.size", "32768",
                "poll.interval.ms", "5",
                "tombstones.on.delete", "false"));

        DebeziumEngine.create(Connect.class)
                .using(settings)
                .notifying((batch, committer) -> {
                    for (ChangeEvent<SourceRecord, SourceRecord> event : batch) {
                        if (event.destination().endsWith("." + Tally.BEATS)) {
                            tally.beat(((Struct) event.value().value())
                                    .getStruct("after")
                                    .getInt64("micros"));
                        }
                    }
                    committer.markProcessed(batch.get(batch.size() - 1));
                    committer.markBatchFinished();
                    tally.rows(batch.size());
                })
                .build()
                .run();
        System.exit(1);
    }
}
