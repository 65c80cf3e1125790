package io.canalpg.internal.server.destination;

import io.canalpg.internal.pg.PgSource;
import io.canalpg.internal.pg.SourceListener;
import io.canalpg.internal.protocol.Failure;
import io.canalpg.internal.server.config.DestinationConfig;
import io.canalpg.internal.server.filter.TablePatterns;
import io.canalpg.internal.store.Feed;
import io.canalpg.internal.store.Filter;
import io.canalpg.internal.store.Holder;
import io.canalpg.internal.store.MemoryStore;
import io.canalpg.internal.store.Progress;
import io.canalpg.internal.store.state.Ledger;
import io.canalpg.internal.store.state.StateStore;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * Closes the loop from acknowledgement back to PostgreSQL: the state thread saves the store's safe position to the
 * ledger, and the source confirms only what the ledger has. It owns the state thread, and through its source two more.
 */
final class LiveDestination implements Destination, SourceListener {
    private static final Duration SLOT_PATIENCE = Duration.ofSeconds(15);

    private final DestinationConfig config;
    private final Duration flushPeriod;
    private final Health health;
    private final Ledger ledger;
    private final MemoryStore store;
    private final RetentionAlarm alarm;
    private final PgSource source;
    private final ScheduledExecutorService stateThread;

    private final AtomicBoolean sourceStarted = new AtomicBoolean();
    private final CompletableFuture<Void> firstAttempt = new CompletableFuture<>();

    /** Owned by the state thread. */
    private boolean savesFail;

    LiveDestination(DestinationConfig config, StateStore state, Duration flushPeriod, Health health) {
        String sourceName = config.source().name();
        this.config = config;
        this.flushPeriod = flushPeriod;
        this.health = health;
        this.ledger = new Ledger(state, sourceName);
        this.store = new MemoryStore(config.ringEntries(), config.ringBytes(), ledger.progress(), this::filter);
        this.alarm = new RetentionAlarm(config, store, health);
        this.source = new PgSource(
                config.source(), new StoreSink(store), new LedgerJournal(ledger, store, state, sourceName), this);
        config.reservedSubscribers().forEach(name -> store.subscribe(name, null));
        requireOneSubscriber(store.progress().subscribers().keySet());
        // This also reserves batch ids, before the first is given out.
        ledger.save(store::progress);
        this.stateThread =
                Executors.newSingleThreadScheduledExecutor(task -> new Thread(task, "state-" + config.name()));
    }

    @Override
    public DestinationConfig config() {
        return config;
    }

    @Override
    public Health health() {
        return health;
    }

    @Override
    @SuppressWarnings("FutureReturnValueIgnored") // flush reports its own failures
    public void start() {
        long period = flushPeriod.toMillis();
        stateThread.scheduleAtFixedRate(this::flush, period, period, TimeUnit.MILLISECONDS);
        if (config.lazy() && ledger.claim() == null) {
            health.moveTo(new Condition(Condition.State.IDLE, "it is lazy, and waits for its first subscriber", null));
        } else {
            startSource();
        }
    }

    private void startSource() {
        if (sourceStarted.compareAndSet(false, true)) {
            source.start();
        }
    }

    /** The very first subscriber also waits for the slot, so that what it commits next is captured. */
    @Override
    public CompletableFuture<Feed> subscribe(String subscriber, String filter, Holder holder) {
        return CompletableFuture.runAsync(() -> enrol(subscriber, filter, holder), this::onStateThread)
                .thenCompose(enrolled -> ledger.progress().checkpoint() != null
                        ? CompletableFuture.completedFuture(null)
                        : firstAttempt.copy().completeOnTimeout(null, SLOT_PATIENCE.toMillis(), TimeUnit.MILLISECONDS))
                .thenCompose(ready -> attach(subscriber, holder));
    }

    /** What cannot be saved is undone, or it could fail every later save too. */
    private void enrol(String subscriber, String filter, Holder holder) {
        Progress.Place before = ledger.progress().subscribers().get(subscriber);
        Set<String> withThisOne = new TreeSet<>(store.progress().subscribers().keySet());
        withThisOne.add(subscriber);
        requireOneSubscriber(withThisOne);
        boolean isNew = store.subscribe(subscriber, filter.isBlank() ? null : filter(filter));
        try {
            ledger.save(store::progress);
        } catch (Failure e) {
            if (isNew) {
                store.unsubscribe(subscriber);
            } else if (before != null) {
                store.subscribe(subscriber, filter(before.filter()));
            }
            throw e;
        }
        if (isNew) {
            health.inform("Subscriber " + subscriber + " is new, from " + holder
                    + ". Its changes are kept until it acknowledges them or unsubscribes.");
        }
        startSource();
    }

    /** Starting over for one reader of provisional rows would do so for all. */
    private void requireOneSubscriber(Set<String> subscribers) {
        if (config.isProvisional() && subscribers.size() > 1) {
            throw new Failure(
                    Failure.Code.PROVISIONAL_ROWS,
                    "with pg.streaming = immediate, destination " + config.name() + " can have one subscriber, not "
                            + subscribers + ".",
                    "give each a destination of its own. One that is stored must unsubscribe first.");
        }
    }

    @Override
    public CompletableFuture<Feed> observe(String filter, Holder holder) {
        if (config.isProvisional()) {
            throw new Failure(
                    Failure.Code.PROVISIONAL_ROWS,
                    "a destination with pg.streaming = immediate cannot be observed.",
                    "subscribe to it.");
        }
        return CompletableFuture.supplyAsync(() -> store.observe(filter(filter), holder), this::onStateThread);
    }

    @Override
    public CompletableFuture<Feed> attach(String subscriber, Holder holder) {
        List<String> displaced = new ArrayList<>();
        Feed feed = store.attach(subscriber, holder, displaced::add);
        displaced.forEach(earlier -> health.warn("Subscriber " + subscriber + " is now read by " + holder
                + ", which takes over from " + earlier + ". Two consumers need two subscriber names."));
        return CompletableFuture.completedFuture(feed);
    }

    @Override
    public CompletableFuture<Void> unsubscribe(String subscriber) {
        return CompletableFuture.runAsync(
                () -> {
                    if (config.reservedSubscribers().contains(subscriber)) {
                        health.inform("Subscriber " + subscriber + " unsubscribed, but keeps its reserved place.");
                    } else if (store.unsubscribe(subscriber)) {
                        health.inform("Subscriber " + subscriber + " unsubscribed, and gave up its place.");
                    }
                    ledger.save(store::progress);
                },
                this::onStateThread);
    }

    @Override
    public void stateChanged(State state, String reason, @Nullable Throwable cause) {
        if (state == State.STOPPED) {
            store.end(
                    cause instanceof Failure failure
                            ? failure
                            : new Failure(
                                    Failure.Code.INTERNAL,
                                    "destination " + config.name() + " stopped on a bug.",
                                    "restart the server, and report what its log shows."));
        }
        health.moveTo(new Condition(Condition.State.valueOf(state.name()), reason, cause));
        if (state != State.CONNECTING) {
            firstAttempt.complete(null);
        }
    }

    @Override
    public void standingWarnings(Set<String> warnings) {
        health.standingWarnings(warnings);
    }

    @Override
    public void notice(String message) {
        health.warn(message);
    }

    @Override
    public void inform(String message) {
        health.inform(message);
    }

    @Override
    public void textReplaced(String column) {
        health.textReplaced(column);
    }

    @Override
    public void walRetained(long bytes) {
        alarm.observe(bytes);
    }

    /** Clients go first, so that the last save has every acknowledgement. */
    @Override
    public void close() {
        store.evictAll(leaving());
        firstAttempt.complete(null);
        CompletableFuture<Void> lastSave = CompletableFuture.runAsync(this::flush, stateThread);
        stateThread.shutdown();
        lastSave.join();
        source.close();
    }

    private Failure leaving() {
        return new Failure(
                Failure.Code.NOT_RUNNING, "this server no longer runs " + config.name() + ".", "connect again.");
    }

    private void onStateThread(Runnable task) {
        try {
            stateThread.execute(task);
        } catch (RejectedExecutionException e) {
            throw leaving();
        }
    }

    private void flush() {
        try {
            ledger.save(store::progress);
            if (savesFail) {
                health.inform("Cursors are being saved again.");
            }
            savesFail = false;
        } catch (RuntimeException | OutOfMemoryError e) {
            if (!savesFail) {
                health.warn("Until cursors can be saved, PostgreSQL keeps all WAL. " + e.getMessage());
            }
            savesFail = true;
        }
    }

    private Filter filter(String text) {
        try {
            TablePatterns patterns = TablePatterns.parse(text);
            return new Filter(text, patterns.isEmpty() ? Filter.ALL.tables() : patterns, config.sendsBoundaries());
        } catch (IllegalArgumentException e) {
            throw new Failure(
                    Failure.Code.BAD_FILTER,
                    "the filter is refused, and any earlier one stays: " + e.getMessage() + ".",
                    "list regular expressions for schema.table, as in public\\..*,shop\\.orders");
        }
    }
}
