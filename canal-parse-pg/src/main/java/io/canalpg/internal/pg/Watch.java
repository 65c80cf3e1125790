package io.canalpg.internal.pg;

import static java.util.Objects.requireNonNull;

import io.canalpg.internal.pg.catalog.Slot;
import io.canalpg.internal.pg.catalog.TableHistory;
import io.canalpg.internal.pg.catalog.Timelines;
import io.canalpg.internal.pg.link.Dialer;
import io.canalpg.internal.pg.link.Link;
import io.canalpg.internal.pg.link.SqlFailures;
import io.canalpg.internal.pg.link.SqlStates;
import io.canalpg.internal.pg.snapshot.Snapshots;
import java.sql.SQLException;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * Looks at the server from outside the stream while one connection streams, on a thread of its own so that no lock
 * or slow login can delay a status message. Each look is a fresh connection: a kept one would hold up a smart shutdown.
 */
final class Watch implements AutoCloseable {
    private static final Duration PROBE_INTERVAL = Duration.ofSeconds(1);
    private static final int PROBES_PER_REVIEW = 5;

    private final SourceSettings settings;
    private final Timelines timelines;
    private final SourceJournal journal;
    private final TableHistory history;
    private final Coverage coverage;
    private final Snapshots snapshots;
    private final SourceListener listener;
    private final @Nullable Detour detour;
    private final Dialer dialer;
    private final CountDownLatch closed = new CountDownLatch(1);
    private final AtomicBoolean wasBlocked = new AtomicBoolean();
    private final Thread thread;
    private volatile @Nullable RuntimeException objection;

    /** Owned by the watch thread. */
    private boolean failing;

    Watch(
            SourceSettings settings,
            Timelines timelines,
            SourceJournal journal,
            TableHistory history,
            Coverage coverage,
            Snapshots snapshots,
            SourceListener listener,
            @Nullable Detour detour) {
        this.snapshots = snapshots;
        this.detour = detour;
        this.timelines = timelines;
        this.history = history;
        this.settings = settings;
        this.journal = journal;
        this.coverage = coverage;
        this.listener = listener;
        this.dialer = settings.dialer();
        this.thread = new Thread(this::run, "watch-" + settings.slot());
        thread.start();
    }

    /** Called by the capture thread after each step. Throws if the stream must end. */
    void consult(boolean blocked) {
        if (blocked) {
            wasBlocked.set(true);
        }
        RuntimeException reason = objection;
        if (reason != null) {
            throw reason;
        }
    }

    private void run() {
        try {
            for (long turn = 1; !closed.await(PROBE_INTERVAL.toMillis(), TimeUnit.MILLISECONDS); turn++) {
                history.save();
                snapshots.plan().passed(requireNonNull(journal.checkpoint()).lsn());
                snapshots.plan().save();
                boolean blocked = wasBlocked.getAndSet(false);
                boolean review = turn % PROBES_PER_REVIEW == 0;
                if (blocked || review) {
                    look(blocked, review);
                }
            }
        } catch (RuntimeException e) {
            objection = e;
        } catch (InterruptedException | Error e) {
            objection = new IllegalStateException("the watch has died", e);
        }
    }

    private void look(boolean blocked, boolean review) {
        try (Link link = dialer.connect()) {
            if (review) {
                settings.requireFit(link);
                coverage.reconcile(link, timelines, requireNonNull(journal.checkpoint()));
                snapshots.review(link);
                Slot.find(link, settings.slot()).ifPresent(listener::slotSeen);
                if (detour != null) {
                    detour.review(link);
                }
                failing = false;
            }
        } catch (SQLException e) {
            // A server that shuts down waits for us to read what it has sent, and a blocked reader never will.
            if (blocked && SqlStates.is(e, SqlStates.CANNOT_CONNECT_NOW)) {
                throw SqlFailures.explain(e, settings.endpoint());
            }
            if (!failing && !SqlStates.isConnectionLoss(e)) {
                failing = true;
                listener.notice("New and changed tables go unnoticed for now: " + SqlFailures.describe(e) + ".");
            }
        }
    }

    @Override
    public void close() {
        closed.countDown();
        dialer.close();
        Threads.join(thread);
    }
}
