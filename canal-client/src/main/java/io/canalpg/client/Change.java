package io.canalpg.client;

import io.canalpg.internal.protocol.Position;
import io.canalpg.protocol.Header;
import io.canalpg.protocol.RowData;
import java.time.Instant;

/** One changed row, one truncated table, or a transaction's boundary. */
public final class Change {
    private final Header header;
    private final Operation operation;
    private final RowData data;

    /** How many rows of its entry follow this one. */
    private final int rowsAfter;

    Change(Header header, Operation operation, RowData data, int rowsAfter) {
        this.header = header;
        this.operation = operation;
        this.data = data;
        this.rowsAfter = rowsAfter;
    }

    public Operation operation() {
        return operation;
    }

    /** Empty for a boundary. */
    public String schema() {
        return header.getSchemaName();
    }

    /** Empty for a boundary. A partition's rows come under its root's name. */
    public String table() {
        return header.getTableName();
    }

    /** The old key and whatever else is known of the old row; without columns unless this is an update or a delete. */
    public Row before() {
        return new Row(data.getBeforeColumnsList());
    }

    /** The new row; without columns unless this is an insert or an update. */
    public Row after() {
        return new Row(data.getAfterColumnsList());
    }

    /** {@link #before()} for a delete, and otherwise {@link #after()}. */
    public Row row() {
        return operation == Operation.DELETE ? before() : after();
    }

    /** The name of the source, within which {@link #gtid()} ascends. */
    public String source() {
        return header.getLogfileName();
    }

    /**
     * This change's position: the same whenever it is delivered, and greater, as a string, than that of every change
     * before it. Store it with your data and skip what is not greater, and each change takes effect once.
     */
    public String gtid() {
        if (rowsAfter == 0) {
            return header.getGtid();
        }
        Position last = Position.parse(header.getGtid());
        return last.row(last.ordinal() - rowsAfter).toString();
    }

    /** The LSN of the commit, which the changes of one transaction share. */
    public long commitLsn() {
        return header.getLogfileOffset();
    }

    public Instant commitTime() {
        return Instant.ofEpochMilli(header.getExecuteTime());
    }

    @Override
    public String toString() {
        String subject = operation + " " + schema() + "." + table();
        return switch (operation) {
            case BEGIN, COMMIT -> operation.toString();
            case INSERT, DELETE -> subject + " " + row();
            case UPDATE -> subject + " " + before() + " -> " + after();
            case TRUNCATE, OTHER -> subject;
        };
    }
}
