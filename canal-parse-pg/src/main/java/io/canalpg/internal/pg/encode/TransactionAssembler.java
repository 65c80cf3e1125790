package io.canalpg.internal.pg.encode;

import io.canalpg.internal.pg.decode.LogicalMessage;
import io.canalpg.internal.pg.decode.Relation;
import io.canalpg.internal.pg.decode.RowEvent;
import io.canalpg.internal.pg.decode.SchemaChange;
import io.canalpg.internal.protocol.Lsn;
import io.canalpg.internal.protocol.Position;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Passes on committed transactions, one after another. One serves one connection, on the capture thread. */
public final class TransactionAssembler implements Assembler {
    private final Workshop shop;
    private final Function<Lsn, Position> beginOf;
    private final @Nullable Inference inference;

    /** The last position that earlier connections gave out. A resent transaction is skipped up to it. */
    private final Position head;

    private @Nullable Cutter cutter;

    public TransactionAssembler(Workshop shop, Position head, Function<Lsn, Position> beginOf) {
        this.beginOf = beginOf;
        this.shop = shop;
        this.inference = shop.newInference(shop.history);
        this.head = head;
    }

    @Override
    public void keepalive(Lsn lsn) {
        if (cutter == null) {
            shop.outbox.reached(shop.timelines.checkpointAt(lsn));
        }
    }

    @Override
    public void begin(Lsn commitLsn, long commitMillis, long xid) {
        if (cutter != null) {
            throw Workshop.outOfOrder("a Begin inside the transaction at "
                    + cutter.transaction().begin().lsn());
        }
        Position begin = beginOf.apply(commitLsn);
        cutter = new Cutter(shop, new Transaction(begin, commitMillis, xid, 0), shop.history, inference, head);
        shop.observer.committed(xid, commitLsn, commitMillis);
    }

    @Override
    public void row(RowEvent row) {
        open().row(row);
    }

    @Override
    public void truncate(Relation relation, boolean restartIdentity) {
        open().truncate(relation, restartIdentity);
    }

    @Override
    public void schemaChange(SchemaChange change) {
        open().schemaChange(change);
    }

    @Override
    public void message(LogicalMessage message) {
        if (message.transactional()) {
            open().message(message);
        } else if (cutter == null) {
            shop.passAlone(message, head);
        } else {
            throw Workshop.outOfOrder("the non-transactional message at " + message.lsn() + " inside a transaction");
        }
    }

    @Override
    public void commit(Lsn endLsn) {
        open().cut();
        Transaction transaction = open().transaction();
        if (open().hasEntries() && transaction.begin().end().isAfter(head)) {
            shop.outbox.add(encoder -> encoder.end(transaction), 0);
        }
        cutter = null;
        shop.outbox.reached(shop.timelines.checkpointAt(endLsn));
    }

    private Cutter open() {
        if (cutter == null) {
            throw Workshop.outOfOrder("a change or a Commit outside a transaction");
        }
        return cutter;
    }
}
