package io.canalpg.internal.pg;

import io.canalpg.internal.pg.catalog.Continuity;
import io.canalpg.internal.pg.catalog.TableHistory;
import io.canalpg.internal.pg.decode.PgOutputDecoder;
import io.canalpg.internal.pg.encode.Rendering;
import io.canalpg.internal.pg.encode.TransactionAssembler;
import io.canalpg.internal.pg.link.ReplicationStream;
import io.canalpg.internal.pg.link.SqlStates;
import io.canalpg.internal.protocol.Checkpoint;
import io.canalpg.internal.protocol.EncodedEntry;
import io.canalpg.internal.protocol.Failure;
import io.canalpg.internal.protocol.Failure.Code;
import io.canalpg.internal.protocol.Lsn;
import io.canalpg.internal.protocol.Position;
import io.canalpg.internal.protocol.TableName;
import java.nio.ByteBuffer;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * One connection's work: read a message, pass on what it yields, keep the status flowing. Nothing is read while the
 * sink refuses an entry, so what waits here is never more than one message's yield. Owned by the capture thread.
 */
final class Capture implements ReplicationStream.Receiver, TransactionAssembler.Output {
    private static final Duration TICK = Duration.ofMillis(200);

    private final SourceSettings settings;
    private final ReplicationStream stream;
    private final Handover handover;
    private final SourceListener listener;
    private final LongSupplier nanoClock;
    private final SlotFeedback feedback;
    private final TransactionAssembler assembler;
    private final PgOutputDecoder decoder;

    private final Queue<EncodedEntry> outbox = new ArrayDeque<>();
    private @Nullable Checkpoint afterOutbox;
    private Lsn lastRead;
    private long heardAt;

    Capture(
            SourceSettings settings,
            Attachment.Attached attached,
            Rendering rendering,
            TableHistory history,
            SourceJournal journal,
            Handover handover,
            SourceListener listener,
            LongSupplier nanoClock) {
        this.settings = settings;
        this.stream = attached.stream();
        this.handover = handover;
        this.listener = listener;
        this.nanoClock = nanoClock;
        this.heardAt = nanoClock.getAsLong();
        this.lastRead = attached.from().lsn();
        this.feedback =
                new SlotFeedback(stream, journal, lastRead, settings.endpoint().timeout(), heardAt);
        this.assembler = new TransactionAssembler(
                settings.name(),
                attached.timelines(),
                rendering,
                history,
                attached.ddl().mode() == DdlMode.INFER,
                handover.head(),
                this);
        this.decoder =
                new PgOutputDecoder(assembler, rendering.text(), attached.ddl().logOid());
    }

    /** Does a moment's work, and tells whether the sink is holding us back. */
    boolean step() throws SQLException, InterruptedException {
        boolean heard = !outbox.isEmpty() || receive();
        boolean blocked = !passOn();
        long now = nanoClock.getAsLong();
        if (heard) {
            heardAt = now;
        } else if (now - heardAt > settings.endpoint().timeout().toNanos()) {
            throw new SQLException(
                    "no answer for " + settings.endpoint().timeout().toSeconds() + " s", SqlStates.CONNECTION_FAILURE);
        }
        feedback.tick(now, !blocked);
        return blocked;
    }

    /** Lets PostgreSQL know of the last checkpoint before we leave. */
    void finish() throws SQLException {
        feedback.confirm(false);
    }

    private boolean receive() throws SQLException {
        try {
            return stream.receive(TICK, this);
        } catch (SQLException e) {
            if (SqlStates.is(e, SqlStates.UNDEFINED_OBJECT)) {
                throw publicationMissing();
            }
            if (SqlStates.is(e, SqlStates.UNDEFINED_FILE)) {
                throw Continuity.walLost(settings.slot(), lastRead);
            }
            throw e;
        }
    }

    private boolean passOn() throws SQLException, InterruptedException {
        if (!outbox.isEmpty() || afterOutbox != null) {
            refuseSkippedChanges();
        }
        for (; !outbox.isEmpty(); outbox.remove()) {
            if (!handover.offer(outbox.element(), TICK)) {
                return false;
            }
        }
        if (afterOutbox != null) {
            lastRead = lastRead.max(afterOutbox.lsn());
            feedback.received(lastRead);
            handover.reached(afterOutbox);
            afterOutbox = null;
        }
        return true;
    }

    /** From 18 on, a publication that did not exist at a change draws only a warning, and the change is left out. */
    private void refuseSkippedChanges() throws SQLException {
        for (SQLWarning warning = stream.takeWarnings(); warning != null; warning = warning.getNextWarning()) {
            if (SqlStates.is(warning, SqlStates.NOT_IN_PREREQUISITE_STATE)) {
                throw publicationMissing();
            }
        }
    }

    private Failure publicationMissing() {
        return new Failure(
                Code.PUBLICATION_MISSING,
                "a publication among " + settings.publicationNames() + " did not exist when a change after " + lastRead
                        + " was made, so that change cannot be decoded. It was made after the slot, or dropped since.",
                "make the publication before the slot: " + Continuity.START_OVER);
    }

    @Override
    public void data(ByteBuffer pluginMessage, Lsn at) {
        decoder.decode(pluginMessage, at);
    }

    @Override
    public void keepalive(Lsn sentUpTo, boolean replyNow) throws SQLException {
        assembler.keepalive(sentUpTo);
        feedback.received(sentUpTo);
        if (replyNow) {
            feedback.answer();
        }
    }

    @Override
    public void entry(EncodedEntry entry) {
        outbox.add(entry);
    }

    @Override
    public void reached(Checkpoint checkpoint) {
        afterOutbox = checkpoint;
    }

    @Override
    public void gap(TableName table, Position position, String problem) {
        listener.notice(
                "The DDL trigger could not finish its work on table " + table + " at " + position + ": " + problem
                        + ". Changes of that table may be missing from there on, and its DDL entry is marked resync.");
    }
}
