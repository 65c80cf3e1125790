package io.canalpg.internal.pg;

import io.canalpg.internal.pg.catalog.Continuity;
import io.canalpg.internal.pg.catalog.TableHistory;
import io.canalpg.internal.pg.decode.PgOutputDecoder;
import io.canalpg.internal.pg.decode.PgOutputStream;
import io.canalpg.internal.pg.decode.StreamedTransaction;
import io.canalpg.internal.pg.encode.Assembler;
import io.canalpg.internal.pg.encode.Outbox;
import io.canalpg.internal.pg.encode.ProvisionalAssembler;
import io.canalpg.internal.pg.encode.Rendering;
import io.canalpg.internal.pg.encode.TransactionAssembler;
import io.canalpg.internal.pg.encode.Workshop;
import io.canalpg.internal.pg.link.ReplicationStream;
import io.canalpg.internal.pg.link.SqlStates;
import io.canalpg.internal.pg.spool.SpoolSpace;
import io.canalpg.internal.pg.spool.SpooledTransaction;
import io.canalpg.internal.protocol.Checkpoint;
import io.canalpg.internal.protocol.EncodedEntry;
import io.canalpg.internal.protocol.Failure;
import io.canalpg.internal.protocol.Lsn;
import io.canalpg.internal.protocol.Position;
import io.canalpg.internal.protocol.TableName;
import java.nio.ByteBuffer;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.time.Duration;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/**
 * One connection's work: read messages, pass on what they yield, keep the status flowing. Nothing is read while the
 * outbox is full, which it stays while the sink refuses an entry. Owned by the capture thread.
 */
final class Capture implements ReplicationStream.Receiver, Outbox.Receiver, Assembler.Observer, AutoCloseable {
    private static final Duration TICK = Duration.ofMillis(200);
    private static final int MESSAGES_PER_STEP = 1024;

    private final SourceSettings settings;
    private final ReplicationStream stream;
    private final Handover handover;
    private final SourceListener listener;
    private final @Nullable Detour detour;
    private final SlotFeedback feedback;
    private final CatchUp catchUp;
    private final Outbox outbox;
    private final Assembler assembler;
    private final PgOutputStream input;

    private Lsn lastRead;
    private long heardAt = System.nanoTime();
    private boolean failed;
    private boolean replaying;

    Capture(
            SourceSettings settings,
            Attachment.Attached attached,
            Rendering rendering,
            TableHistory history,
            SourceJournal journal,
            Handover handover,
            SourceListener listener,
            @Nullable Detour detour) {
        Decoding decoding = settings.decoding();
        this.settings = settings;
        this.stream = attached.stream();
        this.handover = handover;
        this.listener = listener;
        this.detour = detour;
        this.lastRead = attached.from().lsn();
        this.feedback =
                new SlotFeedback(stream, journal, lastRead, settings.endpoint().timeout(), heardAt);
        this.catchUp =
                new CatchUp(stream, decoding.catchesUp() && attached.roundTrip().compareTo(CatchUp.NEAR) < 0);
        this.outbox = new Outbox(settings.name(), attached.timelines().systemId(), decoding.threads());

        Workshop shop = new Workshop(
                attached.timelines(), rendering, history, attached.ddl().mode() == DdlMode.INFER, outbox, this);
        IntFunction<StreamedTransaction> opener;
        if (decoding.isImmediate()) {
            ProvisionalAssembler provisional = new ProvisionalAssembler(shop, handover.head(), lastRead);
            this.assembler = provisional;
            opener = provisional::open;
        } else {
            SpoolSpace space = new SpoolSpace(decoding.spoolFolder(), decoding.spoolBytes());
            Assembler committed = new TransactionAssembler(shop, handover.head());
            this.assembler = committed;
            opener = xid -> new SpooledTransaction(xid, space, committed);
        }
        this.input = new PgOutputStream(
                new PgOutputDecoder(assembler, rendering.text(), attached.ddl().logOid()), opener);
    }

    /** Does a moment's work, and tells whether the socket is being left unread. */
    boolean step() throws SQLException, InterruptedException {
        boolean idle = !read();
        refuseSkippedChanges();
        boolean refused = !outbox.drain(this, idle);

        long now = System.nanoTime();
        if (!idle || refused) {
            heardAt = now;
        } else if (now - heardAt > settings.endpoint().timeout().toNanos()) {
            throw new SQLException(
                    "no answer for " + settings.endpoint().timeout().toSeconds() + " s", SqlStates.CONNECTION_FAILURE);
        }
        feedback.tick(now, !refused && !replaying);
        if (idle && !refused) {
            catchUp.await(TICK);
        }
        return refused || replaying;
    }

    /** Whether this connection was without streaming for a transaction that has now been passed on. */
    boolean hasEndedDetour() {
        return detour != null && detour.isOverAt(lastRead);
    }

    /** Lets PostgreSQL know of the last checkpoint before we leave. */
    void finish() throws SQLException {
        feedback.confirm(false);
    }

    /** Returns false if it stopped for want of anything more to read. */
    private boolean read() throws SQLException {
        try {
            for (int left = MESSAGES_PER_STEP; left > 0 && outbox.hasRoom(); left--) {
                replaying = !failed && input.deliverNext();
                if (!replaying && (failed || !receive())) {
                    heardAt = left < MESSAGES_PER_STEP ? System.nanoTime() : heardAt;
                    return false;
                }
            }
        } catch (Failure e) {
            failed = true;
            outbox.fail(e);
            return false;
        }
        return true;
    }

    private boolean receive() throws SQLException {
        try {
            return stream.poll(catchUp.worthReading(), this);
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
                Failure.Code.PUBLICATION_MISSING,
                "a publication among " + settings.publicationNames() + " did not exist when a change after " + lastRead
                        + " was made, so that change cannot be decoded. It was made after the slot, or dropped since.",
                "make the publication before the slot: " + Continuity.START_OVER);
    }

    @Override
    public void data(ByteBuffer pluginMessage, Lsn at, long sentMillis) {
        input.accept(pluginMessage, at);
        catchUp.sentAt(sentMillis, input.isInBlock() && !settings.decoding().isImmediate());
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
    public boolean offer(EncodedEntry entry) throws InterruptedException {
        return handover.offer(entry, TICK);
    }

    @Override
    public void reached(Checkpoint checkpoint) {
        lastRead = lastRead.max(checkpoint.lsn());
        feedback.received(lastRead);
        handover.reached(checkpoint);
    }

    @Override
    public void committed(long xid, Lsn commitLsn, long commitMillis) {
        catchUp.committedAt(commitMillis);
        if (detour != null) {
            detour.committed(xid, commitLsn);
        }
    }

    @Override
    public void gap(TableName table, Position position, String problem) {
        listener.notice(
                "The DDL trigger could not finish its work on table " + table + " at " + position + ": " + problem
                        + ". Changes of that table may be missing from there on, and its DDL entry is marked resync.");
    }

    @Override
    public void close() {
        input.close();
        outbox.close();
    }
}
