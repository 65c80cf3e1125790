package io.canalpg.internal.pg;

import io.canalpg.internal.pg.decode.LogicalMessage;
import io.canalpg.internal.pg.link.Dialer;
import io.canalpg.internal.pg.link.Link;
import io.canalpg.internal.pg.link.SqlFailures;
import io.canalpg.internal.pg.link.SqlStates;
import java.sql.SQLException;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/**
 * Has the log flushed for {@code pg.streaming = immediate}. Only flushed WAL is decoded, and an open transaction's is
 * not flushed until someone commits. It writes only while there is some that is not. It owns a thread, and keeps no
 * connection for long: one would hold up a smart shutdown.
 */
final class Heartbeat implements AutoCloseable {
    private static final Duration INTERVAL = Duration.ofMillis(50);
    private static final int BEATS_PER_CONNECTION = 40;

    /** At the start of a page, the insert position is ahead by the page's header. */
    private static final String BEAT = """
            SELECT pg_logical_emit_message(true, '%s', '')
            WHERE pg_current_wal_insert_lsn() - pg_current_wal_flush_lsn() > 40
            """.formatted(LogicalMessage.HEARTBEAT_PREFIX);

    private final Dialer dialer;
    private final SourceListener listener;
    private final CountDownLatch closed = new CountDownLatch(1);
    private final Thread thread;

    Heartbeat(SourceSettings settings, SourceListener listener) {
        this.dialer = settings.dialer();
        this.listener = listener;
        this.thread = new Thread(this::run, "heartbeat-" + settings.slot());
        thread.start();
    }

    private void run() {
        try {
            for (boolean going = true; going && closed.getCount() > 0; ) {
                going = beatForAWhile();
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private boolean beatForAWhile() throws InterruptedException {
        try (Link link = dialer.connect()) {
            link.execute("SET synchronous_commit = local");
            for (int left = BEATS_PER_CONNECTION;
                    left > 0 && !closed.await(INTERVAL.toMillis(), TimeUnit.MILLISECONDS);
                    left--) {
                link.execute(BEAT);
            }
            return true;
        } catch (SQLException e) {
            if (SqlStates.is(e, SqlStates.INSUFFICIENT_PRIVILEGE)) {
                listener.notice("An open transaction's last changes wait for someone's commit: "
                        + SqlFailures.describe(e) + ".");
                return false;
            }
            return !closed.await(1, TimeUnit.SECONDS);
        }
    }

    @Override
    public void close() {
        closed.countDown();
        dialer.close();
        Threads.join(thread);
    }
}
