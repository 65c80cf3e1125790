package io.canalpg.internal.pg.encode;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.canalpg.internal.pg.decode.RowEvent;
import io.canalpg.internal.pg.link.Sql;
import io.canalpg.internal.protocol.EncodedEntry;
import io.canalpg.internal.protocol.Position;
import io.canalpg.internal.protocol.TableName;
import io.canalpg.protocol.Entry;
import io.canalpg.protocol.EntryType;
import io.canalpg.protocol.EventType;
import io.canalpg.protocol.Header;
import io.canalpg.protocol.Pair;
import io.canalpg.protocol.RowChange;
import io.canalpg.protocol.SourceType;
import io.canalpg.protocol.TransactionBegin;
import java.util.List;

/** Writes whole entries, as {@code entry.proto} defines them. Owned by one thread. */
final class EntryEncoder {
    private static final int USUAL_ENTRY_BYTES = 128 << 10;
    private static final byte[] ROWS_COUNT =
            Pair.newBuilder().setKey("rowsCount").build().toByteArray();

    private final ReverseWriter out = new ReverseWriter(USUAL_ENTRY_BYTES);
    private final byte[] sourceHeader;

    EntryEncoder(String sourceName, long systemId) {
        sourceHeader = Header.newBuilder()
                .setVersion(1)
                .setLogfileName(sourceName)
                .setServerId(systemId)
                .setServerenCode("UTF-8")
                .setSourceType(SourceType.PGSQL)
                .build()
                .toByteArray();
    }

    EncodedEntry begin(Transaction transaction) {
        Position position = transaction.begin();
        byte[] bytes = boundary(EntryType.TRANSACTIONBEGIN, transaction, position);
        return new EncodedEntry(EncodedEntry.Kind.BEGIN, position, null, bytes);
    }

    EncodedEntry end(Transaction transaction) {
        Position position = transaction.begin().end();
        byte[] bytes = boundary(EntryType.TRANSACTIONEND, transaction, position);
        return new EncodedEntry(EncodedEntry.Kind.END, position, null, bytes);
    }

    /** Rows of one table and one operation, the last of which stands at {@code position}. */
    EncodedEntry rows(Transaction transaction, Position position, TableEncoder table, List<RowEvent> rows) {
        EventType operation = rows.get(0).operation();
        int pluginBytes = 0;
        for (int i = rows.size() - 1; i >= 0; i--) {
            table.write(out, rows.get(i));
            pluginBytes += rows.get(i).pluginBytes();
        }
        out.number(RowChange.ISDDL_FIELD_NUMBER, 0);
        int headerEnd = finishRowChange(table, operation);
        out.bytes(Pair.VALUE_FIELD_NUMBER, decimal(rows.size()));
        out.raw(ROWS_COUNT);
        out.enclose(Header.PROPS_FIELD_NUMBER, headerEnd);
        out.number(Header.EVENTLENGTH_FIELD_NUMBER, pluginBytes);
        return finishChange(transaction, position, table, operation, headerEnd);
    }

    EncodedEntry truncate(Transaction transaction, Position position, TableEncoder table, boolean restartIdentity) {
        TableName name = table.relation().table();
        out.raw(RowChange.newBuilder()
                .setIsDdl(true)
                .setSql("TRUNCATE TABLE " + Sql.table(name) + (restartIdentity ? " RESTART IDENTITY" : ""))
                .setDdlSchemaName(name.schema())
                .build()
                .toByteArray());
        int headerEnd = finishRowChange(table, EventType.TRUNCATE);
        return finishChange(transaction, position, table, EventType.TRUNCATE, headerEnd);
    }

    /** TransactionBegin and TransactionEnd number these fields alike. */
    private byte[] boundary(EntryType type, Transaction transaction, Position position) {
        out.bytes(TransactionBegin.TRANSACTIONID_FIELD_NUMBER, decimal(transaction.xid()));
        out.number(TransactionBegin.EXECUTETIME_FIELD_NUMBER, transaction.commitMillis());
        return finishHeader(transaction, position, finishValue(type));
    }

    private int finishRowChange(TableEncoder table, EventType type) {
        out.number(RowChange.EVENTTYPE_FIELD_NUMBER, type.getNumber());
        out.number(
                RowChange.TABLEID_FIELD_NUMBER,
                Integer.toUnsignedLong(table.relation().oid()));
        return finishValue(EntryType.ROWDATA);
    }

    /** Closes {@code storeValue}, and returns the mark at which the header ends. */
    private int finishValue(EntryType type) {
        out.enclose(Entry.STOREVALUE_FIELD_NUMBER, 0);
        out.number(Entry.ENTRYTYPE_FIELD_NUMBER, type.getNumber());
        return out.size();
    }

    private EncodedEntry finishChange(
            Transaction transaction, Position position, TableEncoder table, EventType type, int headerEnd) {
        out.number(Header.EVENTTYPE_FIELD_NUMBER, type.getNumber());
        out.raw(table.headerNames());
        byte[] bytes = finishHeader(transaction, position, headerEnd);
        return new EncodedEntry(
                EncodedEntry.Kind.CHANGE, position, table.relation().table(), bytes);
    }

    private byte[] finishHeader(Transaction transaction, Position position, int headerEnd) {
        out.bytes(Header.GTID_FIELD_NUMBER, position.toAscii());
        out.number(Header.EXECUTETIME_FIELD_NUMBER, transaction.commitMillis());
        out.number(Header.LOGFILEOFFSET_FIELD_NUMBER, position.lsn().value());
        out.raw(sourceHeader);
        out.enclose(Entry.HEADER_FIELD_NUMBER, headerEnd);
        return out.finish();
    }

    private static byte[] decimal(long value) {
        return Long.toString(value).getBytes(US_ASCII);
    }
}
