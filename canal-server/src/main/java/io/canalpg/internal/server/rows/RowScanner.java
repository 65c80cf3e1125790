package io.canalpg.internal.server.rows;

import com.google.protobuf.WireFormat;
import io.canalpg.internal.protocol.Failure;
import io.canalpg.internal.protocol.TableName;
import io.canalpg.protocol.Column;
import io.canalpg.protocol.Entry;
import io.canalpg.protocol.EntryType;
import io.canalpg.protocol.Header;
import io.canalpg.protocol.Pair;
import io.canalpg.protocol.RowChange;
import io.canalpg.protocol.RowData;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Finds the values in entries, where the generated parser would make several objects of each. While a table stays the
 * same, its entries get the very same fields and lists of them. Owned by one thread.
 */
public final class RowScanner {
    private static final int MAX_COLUMNS = 1600;
    private static final int MAX_TABLES = 10_000;
    private static final int TAG_BITS = 3;

    /** A column as it was last seen, and in which entry that was. */
    private static final class Known {
        final Field field;
        final byte[] name;
        final byte[] type;
        long seenIn;

        Known(Column column) {
            field = new Field(column.getName(), column.getMysqlType(), column.getSqlType(), column.getIsKey());
            name = column.getNameBytes().toByteArray();
            type = column.getMysqlTypeBytes().toByteArray();
        }
    }

    private static final class Table {
        final List<@Nullable Known> columns = new ArrayList<>();
        final Image.Builder before = new Image.Builder();
        final Image.Builder after = new Image.Builder();
        List<Field> fields = List.of();
    }

    private final Map<TableName, Table> tables = new HashMap<>();
    private long entries;
    private byte[] bytes = new byte[0];
    private int at;

    public Rows scan(Entry entry) {
        if (entry.getEntryType() != EntryType.ROWDATA) {
            return new Rows(entry, RowChange.getDefaultInstance(), List.of(), List.of());
        }
        if (tables.size() > MAX_TABLES) {
            tables.clear();
        }
        Header header = entry.getHeader();
        entries++;
        bytes = entry.getStoreValue().toByteArray();
        at = 0;
        try {
            return rows(
                    entry,
                    tables.computeIfAbsent(
                            new TableName(header.getSchemaName(), header.getTableName()), first -> new Table()));
        } catch (IOException | IndexOutOfBoundsException e) {
            tables.clear();
            throw new Failure(
                    Failure.Code.MALFORMED_MESSAGE,
                    "the entry at " + header.getGtid() + " is malformed.",
                    "report it, with the server's version.");
        }
    }

    private Rows rows(Entry entry, Table table) throws IOException {
        RowChange.Builder body = RowChange.newBuilder();
        List<RowImages> rows = new ArrayList<>();
        int rest = 0;
        while (at < bytes.length) {
            int start = at;
            int tag = varint();
            int end = endOf(tag);
            if (tag >>> TAG_BITS == RowChange.ROWDATAS_FIELD_NUMBER) {
                if (start > rest) {
                    body.mergeFrom(bytes, rest, start - rest);
                }
                rows.add(row(table, end));
                rest = end;
            }
            at = end;
        }
        if (at > rest) {
            body.mergeFrom(bytes, rest, at - rest);
        }
        List<Field> fields = new ArrayList<>(table.columns.size());
        for (Known column : table.columns) {
            if (column != null && column.seenIn == entries) {
                fields.add(column.field);
            }
        }
        table.fields = table.fields.equals(fields) ? table.fields : List.copyOf(fields);
        return new Rows(entry, body.build(), table.fields, rows);
    }

    private RowImages row(Table table, int limit) throws IOException {
        boolean partial = false;
        while (at < limit) {
            int tag = varint();
            int end = endOf(tag);
            switch (tag >>> TAG_BITS) {
                case RowData.BEFORECOLUMNS_FIELD_NUMBER -> column(table, table.before, end);
                case RowData.AFTERCOLUMNS_FIELD_NUMBER -> column(table, table.after, end);
                case RowData.PROPS_FIELD_NUMBER ->
                    partial |= Pair.parser()
                            .parseFrom(bytes, at, end - at)
                            .getKey()
                            .equals("unchanged");
                default -> {}
            }
            at = end;
        }
        return new RowImages(table.before.build(bytes), table.after.build(bytes), partial);
    }

    private void column(Table table, Image.Builder image, int limit) throws IOException {
        int start = at;
        int index = 0;
        int offset = 0;
        int length = 0;
        boolean isNull = false;
        boolean updated = false;
        while (at < limit) {
            int tag = varint();
            int end = endOf(tag);
            switch (tag >>> TAG_BITS) {
                case Column.INDEX_FIELD_NUMBER -> index = varint();
                case Column.ISNULL_FIELD_NUMBER -> isNull = bytes[at] != 0;
                case Column.UPDATED_FIELD_NUMBER -> updated = bytes[at] != 0;
                case Column.VALUE_FIELD_NUMBER -> {
                    offset = at;
                    length = end - at;
                }
                default -> {}
            }
            at = end;
        }
        image.add(
                field(table, Objects.checkIndex(index, MAX_COLUMNS), start, limit),
                offset,
                isNull ? Image.NULL : length,
                updated);
    }

    /** The rows of one entry agree on their columns, so only the first is looked at. */
    private Field field(Table table, int index, int start, int limit) throws IOException {
        while (table.columns.size() <= index) {
            table.columns.add(null);
        }
        Known known = table.columns.get(index);
        if (known == null || (known.seenIn != entries && !describes(known, start, limit))) {
            known = new Known(Column.parser().parseFrom(bytes, start, limit - start));
            table.columns.set(index, known);
        }
        known.seenIn = entries;
        return known.field;
    }

    private boolean describes(Known known, int start, int limit) throws IOException {
        int alike = 0;
        int sqlType = 0;
        boolean key = false;
        for (at = start; at < limit; ) {
            int tag = varint();
            int end = endOf(tag);
            switch (tag >>> TAG_BITS) {
                case Column.NAME_FIELD_NUMBER ->
                    alike += Arrays.equals(bytes, at, end, known.name, 0, known.name.length) ? 1 : 0;
                case Column.MYSQLTYPE_FIELD_NUMBER ->
                    alike += Arrays.equals(bytes, at, end, known.type, 0, known.type.length) ? 1 : 0;
                case Column.SQLTYPE_FIELD_NUMBER -> sqlType = varint();
                case Column.ISKEY_FIELD_NUMBER -> key = bytes[at] != 0;
                default -> {}
            }
            at = end;
        }
        return alike == 2 && sqlType == known.field.sqlType() && key == known.field.key();
    }

    /** Moves to the content of the field that this tag has opened, and returns where that ends. */
    private int endOf(int tag) throws IOException {
        int wireType = WireFormat.getTagWireType(tag);
        if (wireType == WireFormat.WIRETYPE_LENGTH_DELIMITED) {
            int length = varint();
            return Objects.checkFromIndexSize(at, length, bytes.length) + length;
        }
        if (wireType != WireFormat.WIRETYPE_VARINT) {
            throw new IOException("no field of an entry has wire type " + wireType);
        }
        int end = at;
        while (bytes[end] < 0) {
            end++;
        }
        return end + 1;
    }

    /** Its low 32 bits. */
    private int varint() {
        byte next = bytes[at++];
        int value = next & 0x7F;
        for (int shift = 7; next < 0; shift += 7) {
            next = bytes[at++];
            value |= shift < Integer.SIZE ? (next & 0x7F) << shift : 0;
        }
        return value;
    }
}
