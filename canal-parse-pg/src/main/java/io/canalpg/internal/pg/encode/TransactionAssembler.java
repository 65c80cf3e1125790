package io.canalpg.internal.pg.encode;

import static java.util.Objects.requireNonNull;

import io.canalpg.internal.pg.catalog.Timelines;
import io.canalpg.internal.pg.decode.ChangeEvents;
import io.canalpg.internal.pg.decode.Relation;
import io.canalpg.internal.pg.decode.RowEvent;
import io.canalpg.internal.protocol.Checkpoint;
import io.canalpg.internal.protocol.EncodedEntry;
import io.canalpg.internal.protocol.Failure;
import io.canalpg.internal.protocol.Lsn;
import io.canalpg.internal.protocol.Position;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Gives each change its position and cuts rows into entries. One serves one connection, on the capture thread.
 *
 * <p>A replay must give the same positions and the same cuts. So rows are counted before our own filters, and an entry
 * ends where the table or the operation changes or at a fixed amount of plugin bytes, never by the clock. BEGIN waits
 * for the first captured change, so a transaction without one leaves only its checkpoint.
 */
public final class TransactionAssembler implements ChangeEvents {
    private static final int ENTRY_PLUGIN_BYTES = 16 << 10;

    /** Where the entries go. */
    public interface Output {
        void entry(EncodedEntry entry);

        /** Everything before the checkpoint has been given to {@link #entry}. */
        void reached(Checkpoint checkpoint);
    }

    private final Timelines timelines;
    private final TableEncoders tables;
    private final EntryEncoder encoder;
    private final Output output;

    /** The last position given out, by this connection or an earlier one. A resent transaction is skipped up to it. */
    private Position head;

    private @Nullable Transaction transaction;
    private long ordinal;

    private final List<RowEvent> run = new ArrayList<>();
    private @Nullable TableEncoder runTable;
    private int runBytes;

    public TransactionAssembler(
            String sourceName, Timelines timelines, TableEncoders tables, Position head, Output output) {
        this.timelines = timelines;
        this.tables = tables;
        this.encoder = new EntryEncoder(sourceName, timelines.systemId());
        this.head = head;
        this.output = output;
    }

    /** The server has sent every transaction that commits before {@code lsn}, unless it is in the middle of one. */
    public void keepalive(Lsn lsn) {
        if (transaction == null) {
            output.reached(timelines.checkpointAt(lsn));
        }
    }

    @Override
    public void begin(Lsn commitLsn, long commitMillis, long xid) {
        if (transaction != null) {
            throw outOfOrder("a Begin inside a transaction");
        }
        int epoch = timelines.checkpointAt(commitLsn).epoch();
        transaction = new Transaction(Position.begin(epoch, commitLsn), commitMillis, xid);
        ordinal = 0;
    }

    @Override
    public void row(RowEvent row) {
        if (!run.isEmpty() && !continuesRun(row)) {
            cut();
        }
        ordinal++;
        if (run.isEmpty()) {
            runTable = position().isAfter(head) ? encoderOf(row.relation()) : null;
        }
        if (runTable != null) {
            run.add(row);
            runBytes += row.pluginBytes();
            if (runBytes >= ENTRY_PLUGIN_BYTES) {
                cut();
            }
        }
    }

    @Override
    public void truncate(Relation relation, boolean restartIdentity) {
        cut();
        ordinal++;
        TableEncoder table = encoderOf(relation);
        if (table != null && position().isAfter(head)) {
            emitChange(encoder.truncate(open(), position(), table, restartIdentity));
        }
    }

    @Override
    public void commit(Lsn endLsn) {
        cut();
        Position begin = open().begin();
        if (!begin.isAfter(head) && begin.end().isAfter(head)) {
            emit(encoder.end(open()));
        }
        transaction = null;
        output.reached(timelines.checkpointAt(endLsn));
    }

    private boolean continuesRun(RowEvent row) {
        RowEvent first = run.get(0);
        return row.operation() == first.operation() && row.relation().equals(first.relation());
    }

    private void cut() {
        if (run.isEmpty()) {
            return;
        }
        TableEncoder table = requireNonNull(runTable);
        EncodedEntry entry;
        try {
            entry = encoder.rows(open(), position(), table, run);
        } catch (ReverseWriter.TooLarge e) {
            throw new Failure(
                    Failure.Code.ENTRY_TOO_LARGE,
                    "the row of " + table.relation().table() + " at " + position() + " takes more than "
                            + (EncodedEntry.MAX_BYTES >> 20) + " MiB. The slot has not moved past it.",
                    "leave its large column out with canal.instance.filter.black.field, and restart.");
        }
        run.clear();
        runBytes = 0;
        emitChange(entry);
    }

    private void emitChange(EncodedEntry entry) {
        if (open().begin().isAfter(head)) {
            emit(encoder.begin(open()));
        }
        emit(entry);
    }

    private void emit(EncodedEntry entry) {
        head = entry.position();
        output.entry(entry);
    }

    private @Nullable TableEncoder encoderOf(Relation relation) {
        return tables.of(relation, open().begin().lsn());
    }

    private Position position() {
        return open().begin().row(ordinal);
    }

    private Transaction open() {
        if (transaction == null) {
            throw outOfOrder("a change or a Commit outside a transaction");
        }
        return transaction;
    }

    private Failure outOfOrder(String what) {
        return new Failure(
                Failure.Code.MALFORMED_MESSAGE,
                "the server sent " + what + " after " + head + ". The slot has not moved past it.",
                "report this with the server's version.");
    }
}
