package io.canalpg.internal.server.kafka;

import io.canalpg.internal.protocol.Failure;
import java.util.stream.Stream;

/** Puts the errors of Kafka's clients into an operator's terms. */
final class KafkaFailures {
    private KafkaFailures() {}

    static Failure explain(Throwable e, KafkaSettings settings) {
        return new Failure(
                Failure.Code.KAFKA_DOWN,
                "Kafka at " + settings + ": " + describe(e) + ".",
                "check the brokers, the kafka.* keys and this login's rights. Changes are kept meanwhile.");
    }

    /** The parser of a JAAS line quotes the word at which it gave up, which may be a password. */
    static String describe(Throwable e) {
        Throwable root = e;
        for (Throwable cause = e; cause != null; cause = cause.getCause()) {
            if (Stream.of(cause.getStackTrace())
                    .anyMatch(frame -> frame.getClassName().endsWith(".JaasConfig"))) {
                return "kafka.sasl.jaas.config is no JAAS line, such as MODULE required username=\"NAME\" password=\"SECRET\";";
            }
            root = cause;
        }
        return (root.getClass().getSimpleName() + ": " + root.getMessage())
                .replaceAll("\\s+", " ")
                .replaceAll("\\.$", "");
    }
}
