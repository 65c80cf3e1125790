package io.canalpg.internal.pg.encode;

import static java.util.Objects.requireNonNull;

import io.canalpg.internal.pg.catalog.TableHistory;
import io.canalpg.internal.pg.catalog.Timelines;
import io.canalpg.internal.pg.decode.ChangeEvents;
import io.canalpg.internal.pg.decode.LogicalMessage;
import io.canalpg.internal.pg.decode.Relation;
import io.canalpg.internal.pg.decode.RowEvent;
import io.canalpg.internal.pg.decode.SchemaChange;
import io.canalpg.internal.protocol.Checkpoint;
import io.canalpg.internal.protocol.EncodedEntry;
import io.canalpg.internal.protocol.Failure;
import io.canalpg.internal.protocol.Lsn;
import io.canalpg.internal.protocol.Position;
import io.canalpg.internal.protocol.TableName;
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

        /** The DDL trigger could not do all its work for a table. */
        void gap(TableName table, Position position, String problem);
    }

    private final Timelines timelines;
    private final TableHistory history;
    private final TableEncoders tables;
    private final Statements statements;
    private final @Nullable Inference inference;
    private final EntryEncoder encoder;
    private final Output output;

    /** The last position given out, by this connection or an earlier one. A resent transaction is skipped up to it. */
    private Position head;

    private @Nullable Transaction transaction;

    /** Of the open transaction's last row or message. */
    private Position position = Position.START;

    private final List<RowEvent> run = new ArrayList<>();
    private @Nullable TableEncoder runTable;
    private int runBytes;

    public TransactionAssembler(
            String sourceName,
            Timelines timelines,
            Rendering rendering,
            TableHistory history,
            boolean infersDdl,
            Position head,
            Output output) {
        this.timelines = timelines;
        this.history = history;
        this.tables = new TableEncoders(rendering, history);
        this.statements = new Statements(rendering);
        this.inference = infersDdl ? new Inference(history, rendering.types()) : null;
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
        position = transaction.begin();
    }

    @Override
    public void row(RowEvent row) {
        if (!run.isEmpty() && !continuesRun(row)) {
            cut();
        }
        if (run.isEmpty()) {
            infer(row.relation());
        }
        advance();
        if (run.isEmpty()) {
            runTable = position.isAfter(head) ? tables.of(row, position) : null;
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
        infer(relation);
        advance();
        statements.truncate(relation, restartIdentity).ifPresent(statement -> emitStatement(statement, position));
    }

    @Override
    public void schemaChange(SchemaChange change) {
        cut();
        advance();
        history.learnKey(change.oid(), position, change.primaryKey());
        tables.forget(change.oid());
        if (change.problem() != null && position.isAfter(head)) {
            output.gap(change.table(), position, change.problem());
        }
        statements.of(change, false).ifPresent(statement -> emitStatement(statement, position));
    }

    @Override
    public void message(LogicalMessage message) {
        if (message.transactional()) {
            cut();
            position = position.next();
            emitStatement(statements.of(message), position);
            return;
        }
        if (transaction != null) {
            throw outOfOrder("a non-transactional message inside a transaction");
        }
        Checkpoint after = timelines.checkpointAt(message.lsn());
        if (after.position().isAfter(head)) {
            // It has no time, and the clock's would differ in a replay.
            emit(encoder.statement(0, after.position(), statements.of(message)));
        }
        output.reached(after);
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
        EncodedEntry entry = encoder.rows(open(), position, requireNonNull(runTable), run);
        run.clear();
        runBytes = 0;
        emitChange(entry);
    }

    private void infer(Relation relation) {
        if (inference != null) {
            Position before = position.last();
            inference
                    .changeOf(relation, before)
                    .flatMap(change -> statements.of(change, true))
                    .ifPresent(statement -> emitStatement(statement, before));
        }
    }

    private void emitStatement(Statements.Statement statement, Position at) {
        if (at.isAfter(head)) {
            emitChange(encoder.statement(open().commitMillis(), at, statement));
        }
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

    private void advance() {
        position = open().begin().row(position.ordinal() + 1);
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
