package io.canalpg.internal.server.kafka;

import static java.util.Objects.requireNonNull;

import io.canalpg.internal.pg.Finding;
import io.canalpg.internal.protocol.Failure;
import io.canalpg.internal.protocol.TableName;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.function.Consumer;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AdminClientConfig;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.config.TopicConfig;
import org.apache.kafka.common.errors.AuthorizationException;
import org.apache.kafka.common.errors.TopicExistsException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;

/** What the brokers say of topics. Owned by one thread, but for {@link #lookForDeleted}. */
public final class Topics implements AutoCloseable {
    private static final String PATIENCE_MILLIS = "10000";

    /** The most that a message may take, and the setting that says so. */
    record Limit(int bytes, String setting) {}

    private final KafkaSettings settings;
    private final Admin admin;
    private final Map<String, Limit> ready = new ConcurrentHashMap<>();

    Topics(KafkaSettings settings) {
        Map<String, Object> config = settings.producer();
        config.keySet().removeAll(KafkaSettings.FIXED.keySet());
        config.put(AdminClientConfig.REQUEST_TIMEOUT_MS_CONFIG, PATIENCE_MILLIS);
        config.put(AdminClientConfig.DEFAULT_API_TIMEOUT_MS_CONFIG, PATIENCE_MILLIS);
        this.settings = settings;
        this.admin = Admin.create(config);
    }

    /** For {@code canal check}: the brokers, and the topics that the settings name or those tables go to. Changes nothing. */
    public static List<Finding> check(KafkaSettings settings, Collection<TableName> tables)
            throws InterruptedException {
        List<Finding> findings = new ArrayList<>();
        try (Topics topics = new Topics(settings)) {
            findings.add(
                    new Finding(Finding.Level.OK, "kafka", settings + " answers, with brokers: " + topics.brokers()));
            Routing routing = settings.routing();
            Set<String> names = new TreeSet<>(routing.topics().named());
            names.addAll(
                    routing.topics().isEmpty()
                            ? List.of(routing.topic())
                            : tables.stream()
                                    .map(table -> routing.routeOf(table).topic())
                                    .toList());
            for (String name : names) {
                findings.add(topics.check(name));
            }
        } catch (KafkaException e) {
            findings.add(Finding.of("kafka", KafkaFailures.explain(e, settings)));
        }
        return findings;
    }

    private Finding check(String name) throws InterruptedException {
        try {
            TopicDescription topic = describe(name);
            int replicas = topic.partitions().get(0).replicas().size();
            Optional<String> inSync = setting(name, TopicConfig.MIN_IN_SYNC_REPLICAS_CONFIG);
            String has = name + " has partitions: " + topic.partitions().size() + ", replicas: " + replicas;
            if (setting(name, TopicConfig.CLEANUP_POLICY_CONFIG)
                    .orElse("")
                    .contains(TopicConfig.CLEANUP_POLICY_COMPACT)) {
                return new Finding(
                        Finding.Level.ERROR,
                        "topic",
                        name + " is compacted, and messages have no key. Set its cleanup.policy to delete.");
            }
            return replicas == 1 || inSync.equals(Optional.of("1"))
                    ? new Finding(
                            Finding.Level.WARNING,
                            "topic",
                            has
                                    + ". One broker's loss can lose changes: give it 3 replicas, and min.insync.replicas = 2.")
                    : new Finding(Finding.Level.OK, "topic", has);
        } catch (UnknownTopicOrPartitionException e) {
            return new Finding(
                    Finding.Level.WARNING,
                    "topic",
                    name + " is not there. The daemon will ask for it, with partitions: "
                            + settings.routing().partitionsOf(name) + ".");
        } catch (Failure e) {
            return Finding.of("topic", e);
        } catch (AuthorizationException e) {
            return new Finding(Finding.Level.ERROR, "topic", name + " is closed to this login. Grant it Write.");
        }
    }

    int brokers() throws InterruptedException {
        return await(admin.describeCluster().nodes()).size();
    }

    /** Makes the topic if it is not there. */
    Limit prepare(String name) throws InterruptedException {
        Limit limit = ready.get(name);
        if (limit == null) {
            provide(name);
            int own = setting(name, TopicConfig.MAX_MESSAGE_BYTES_CONFIG)
                    .map(Integer::parseInt)
                    .orElse(Integer.MAX_VALUE);
            limit = own < settings.maxRequestBytes()
                    ? new Limit(own, "max.message.bytes of topic " + name)
                    : new Limit(settings.maxRequestBytes(), "kafka.max.request.size");
            ready.put(name, limit);
        }
        return limit;
    }

    /** A producer waits for ever for a topic that has been deleted. Any thread may ask, and is not held up. */
    @SuppressWarnings("FutureReturnValueIgnored") // any other failure says nothing of the topic
    void lookForDeleted(Consumer<Exception> found) {
        admin.describeTopics(List.copyOf(ready.keySet()))
                .topicNameValues()
                .forEach((name, answer) -> answer.whenComplete((topic, e) -> {
                    if (e instanceof UnknownTopicOrPartitionException) {
                        found.accept(new KafkaException("topic " + name + " has been deleted"));
                    }
                }));
    }

    private void provide(String name) throws InterruptedException {
        try {
            describe(name);
        } catch (UnknownTopicOrPartitionException missing) {
            try {
                await(admin.createTopics(List.of(new NewTopic(
                                name, Optional.of(settings.routing().partitionsOf(name)), Optional.empty())))
                        .all());
            } catch (TopicExistsException e) {
                describe(name);
            }
        }
    }

    private TopicDescription describe(String name) throws InterruptedException {
        TopicDescription topic = requireNonNull(
                await(admin.describeTopics(List.of(name)).allTopicNames()).get(name));
        int needed = settings.routing().partitionsOf(name);
        if (topic.partitions().size() < needed) {
            throw new Failure(
                    Failure.Code.KAFKA_REFUSED,
                    "topic " + name + " has partitions: " + topic.partitions().size() + ", and the settings need "
                            + needed + ".",
                    "add partitions to it, or lower canal.mq.partitionsNum or canal.mq.partition.");
        }
        return topic;
    }

    /** Nothing if this login may not read it, or the broker has yet to hear of a new topic. */
    private Optional<String> setting(String name, String key) throws InterruptedException {
        ConfigResource topic = new ConfigResource(ConfigResource.Type.TOPIC, name);
        try {
            return Optional.ofNullable(requireNonNull(
                                    await(admin.describeConfigs(List.of(topic)).all())
                                            .get(topic))
                            .get(key))
                    .map(ConfigEntry::value);
        } catch (AuthorizationException | UnknownTopicOrPartitionException e) {
            return Optional.empty();
        }
    }

    private static <T> T await(KafkaFuture<T> answer) throws InterruptedException {
        try {
            return answer.get();
        } catch (ExecutionException e) {
            throw e.getCause() instanceof KafkaException cause ? cause : new KafkaException(e);
        }
    }

    @Override
    public void close() {
        admin.close(Duration.ZERO);
    }
}
