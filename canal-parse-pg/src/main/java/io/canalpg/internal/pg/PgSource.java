package io.canalpg.internal.pg;

import io.canalpg.internal.pg.SourceListener.State;
import io.canalpg.internal.pg.catalog.Encodings;
import io.canalpg.internal.pg.catalog.Layout;
import io.canalpg.internal.pg.catalog.ServerTypes;
import io.canalpg.internal.pg.catalog.TableHistory;
import io.canalpg.internal.pg.decoderbufs.Descriptions;
import io.canalpg.internal.pg.encode.Rendering;
import io.canalpg.internal.pg.encode.TypeCatalog;
import io.canalpg.internal.pg.link.Dialer;
import io.canalpg.internal.pg.link.Link;
import io.canalpg.internal.pg.link.SqlFailures;
import io.canalpg.internal.pg.spool.Overflow;
import io.canalpg.internal.protocol.Backoff;
import io.canalpg.internal.protocol.Failure;
import io.canalpg.internal.protocol.Position;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Streams one database's committed changes into a sink, across broken connections and restarts, for as long as it can
 * prove that none is missing. It owns the capture thread; {@link #start} and {@link #close} may come from any other.
 *
 * <pre>
 * CONNECTING --> STREAMING --> STOPPED    on a gap, or a fault that trying again cannot mend
 *     |           ^     |         ^
 *     |           |     v         |
 *     +---------> RETRYING -------+
 * </pre>
 */
public final class PgSource implements AutoCloseable {
    private static final int FIRST_WITH_STREAMING = 14;
    private static final Duration LONGEST_PAUSE = Duration.ofSeconds(5);
    private static final Duration CLOSING_PATIENCE = Duration.ofSeconds(1);

    private final SourceSettings settings;
    private final SourceJournal journal;
    private final SourceListener listener;
    private final TableHistory history;
    private final Coverage coverage;
    private final Handover handover;
    private final Dialer replicationDialer;
    private final Dialer sqlDialer;
    private final Backoff backoff = new Backoff(LONGEST_PAUSE);
    private final CountDownLatch closing = new CountDownLatch(1);
    private final Thread thread;

    private State state = State.CONNECTING;
    private String reason = "";
    private boolean hasStreamed;
    private @Nullable Detour detour;

    public PgSource(SourceSettings settings, ChangeSink sink, SourceJournal journal, SourceListener listener) {
        this.settings = settings;
        this.journal = journal;
        this.listener = listener;
        this.history = new TableHistory(journal.tables(), journal::saveTables);
        this.coverage = new Coverage(settings, history, listener);
        this.handover = new Handover(sink, history);
        this.replicationDialer = settings.dialer();
        this.sqlDialer = settings.dialer();
        this.thread = new Thread(this::run, "capture-" + settings.slot());
    }

    /** Logs in and looks at the server's settings, changing nothing. Returns what would keep a source from streaming. */
    public static Optional<Failure> probe(SourceSettings settings) {
        try (Dialer dialer = settings.dialer();
                Link link = dialer.connect()) {
            settings.requireFit(link);
            return Optional.empty();
        } catch (SQLException e) {
            return Optional.of(SqlFailures.explain(e, settings.endpoint()));
        } catch (Failure e) {
            return Optional.of(e);
        }
    }

    public void start() {
        thread.start();
    }

    private void run() {
        try {
            boolean again = true;
            while (again) {
                again = attempt() && !closing.await(backoff.nextMillis(), TimeUnit.MILLISECONDS);
            }
        } catch (OutOfMemoryError e) {
            Failure failure = SqlFailures.heapTooSmall();
            moveTo(State.STOPPED, failure.getMessage(), failure);
        } catch (InterruptedException | RuntimeException | Error e) {
            moveTo(State.STOPPED, e.toString(), e);
        }
    }

    /** Streams until something fails, and tells whether another try is worth making. */
    private boolean attempt() throws InterruptedException {
        Failure failure;
        try {
            while (closing.getCount() > 0) {
                stream();
            }
            return false;
        } catch (SQLException e) {
            failure = settings.plugin().explain(e).orElseGet(() -> SqlFailures.explain(e, settings.endpoint()));
        } catch (Failure e) {
            failure = e;
        }
        boolean retry = mayPass(failure);
        String caveat = retry && journal.checkpoint() == null
                ? " Nothing is captured until a first connection has made the slot."
                : "";
        moveTo(retry ? State.RETRYING : State.STOPPED, failure.getMessage() + caveat, failure);
        return retry;
    }

    /** Returns when this connection has served its purpose. */
    private void stream() throws SQLException, InterruptedException {
        // A successor carries on what another server streamed.
        hasStreamed |= journal.proveElected() && journal.checkpoint() != null;
        // An ordinary connection comes first: it gets in, and can say what is wrong, where the other is refused.
        try (Link sql = sqlDialer.connect()) {
            settings.requireFit(sql);
            ServerTypes types = new ServerTypes(sql, sqlDialer);
            Rendering rendering = new Rendering(
                    settings.filter(),
                    settings.presentation(),
                    Encodings.of(sql),
                    new TypeCatalog(types),
                    listener::textReplaced);
            try (Link replication = replicationDialer.connectForReplication()) {
                Attachment.Attached attached = new Attachment(
                                settings, journal, coverage, step -> moveTo(State.CONNECTING, step, null))
                        .attach(replication, sql, handover, streams(sql));
                sql.close();
                capture(new Pipeline.Parts(
                        attached,
                        rendering,
                        history,
                        new Descriptions(
                                rendering.text(),
                                types,
                                history,
                                table -> Layout.today(sqlDialer, table),
                                listener::notice)));
            }
        }
    }

    private boolean streams(Link link) {
        boolean wanted = settings.decoding().streaming() != Decoding.Streaming.OFF
                && !settings.plugin().isDecoderbufs();
        boolean possible = link.majorVersion() >= FIRST_WITH_STREAMING;
        if (wanted && !possible && state != State.STREAMING) {
            listener.inform("PostgreSQL " + link.majorVersion()
                    + " cannot stream open transactions, so each is read at its commit.");
        }
        return wanted && possible && detour == null;
    }

    private void capture(Pipeline.Parts parts) throws SQLException, InterruptedException {
        Attachment.Attached attached = parts.attached();
        Position headAtStart = handover.head();
        long startedAt = System.nanoTime();
        hasStreamed = true;
        moveTo(
                State.STREAMING,
                settings.endpoint() + ", slot \"" + settings.slot() + "\", from "
                        + attached.from().lsn(),
                null);
        boolean needsFlushes = settings.decoding().isImmediate() && attached.isStreaming();
        try (Capture capture = new Capture(settings, parts, journal, handover, listener, detour);
                Watch watch = new Watch(settings, attached.timelines(), journal, history, coverage, listener, detour);
                Heartbeat ignored = needsFlushes ? new Heartbeat(settings, listener) : null) {
            while (closing.getCount() > 0 && !capture.hasEndedDetour() && !handover.rewind()) {
                watch.consult(capture.step());
            }
            capture.finish();
            if (capture.hasEndedDetour()) {
                detour = null;
                listener.inform("That transaction has passed, and open ones are streamed again.");
            }
        } catch (Overflow e) {
            detour = new Detour(Integer.toUnsignedLong(e.xid()));
            listener.notice("Transaction " + Integer.toUnsignedString(e.xid()) + " is left to PostgreSQL until it ends,"
                    + " and streaming is off until then: " + e.getMessage() + ".");
        } finally {
            // A stream that fails at once, every time, is backed off from like a server that is down.
            if (handover.head().isAfter(headAtStart) || System.nanoTime() - startedAt > LONGEST_PAUSE.toNanos()) {
                backoff.reset();
            }
        }
    }

    /** A refusal at the start is a wrong setting. Later it is a change on the server, which may well be undone. */
    private boolean mayPass(Failure failure) {
        return switch (failure.code()) {
            case SOURCE_DOWN, SLOT_BUSY, SYNCHRONOUS_STANDBY, STATE_UNAVAILABLE -> true;
            case SOURCE_REFUSED, SOURCE_UNFIT -> hasStreamed;
            default -> false;
        };
    }

    private void moveTo(State next, String why, @Nullable Throwable cause) {
        if (closing.getCount() > 0 && (next != state || !why.equals(reason))) {
            state = next;
            reason = why;
            listener.stateChanged(next, why, cause);
        }
    }

    /** Confirms the journal's last checkpoint if the link allows, and returns when the source's threads have ended. */
    @Override
    public void close() {
        closing.countDown();
        try {
            thread.join(CLOSING_PATIENCE.toMillis());
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
        replicationDialer.close();
        sqlDialer.close();
        Threads.join(thread);
    }
}
