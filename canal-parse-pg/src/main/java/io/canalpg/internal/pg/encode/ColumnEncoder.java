package io.canalpg.internal.pg.encode;

import io.canalpg.internal.pg.decode.Tuple;
import io.canalpg.protocol.Column;
import java.sql.Types;
import java.util.HexFormat;
import java.util.List;

/** Writes one column of one relation as a {@code Column}. All but the value is prepared beforehand. Immutable. */
final class ColumnEncoder {
    private static final int HEX_PREFIX = "\\x".length();

    private final int index;
    private final String name;
    private final boolean key;
    private final int sqlType;

    /** Every field but the value, for each combination of {@code updated} and {@code isNull}. */
    private final byte[][] constants = new byte[4][];

    ColumnEncoder(int index, String name, boolean key, TypeCatalog.ColumnType type) {
        this.index = index;
        this.name = name;
        this.key = key;
        this.sqlType = type.sqlType();
        Column.Builder column = Column.newBuilder()
                .setIndex(index)
                .setSqlType(sqlType)
                .setName(name)
                .setIsKey(key)
                .setMysqlType(type.name());
        for (boolean updated : List.of(false, true)) {
            for (boolean isNull : List.of(false, true)) {
                constants[variant(updated, isNull)] =
                        column.setUpdated(updated).setIsNull(isNull).build().toByteArray();
            }
        }
    }

    int index() {
        return index;
    }

    String name() {
        return name;
    }

    boolean isKey() {
        return key;
    }

    /** Writes this column of a tuple that knows it. */
    void write(ReverseWriter out, int field, Tuple tuple, boolean updated) {
        int end = out.size();
        boolean isNull = tuple.isNull(index);
        if (!isNull) {
            writeValue(out, tuple.bytes(), tuple.offset(index), tuple.length(index));
            out.enclose(Column.VALUE_FIELD_NUMBER, end);
        }
        out.raw(constants[variant(updated, isNull)]);
        out.enclose(field, end);
    }

    /** PostgreSQL's text as it is, but for the two types that Canal's consumers would misread. */
    private void writeValue(ReverseWriter out, byte[] text, int offset, int length) {
        if (sqlType == Types.BOOLEAN) {
            out.reserve(1);
            out.reserved(text[offset] == 't' ? '1' : '0');
        } else if (sqlType == Types.BLOB) {
            writeAsCodePoints(out, text, offset + HEX_PREFIX, offset + length);
        } else {
            out.raw(text, offset, length);
        }
    }

    /** Byte n becomes code point n, which takes two bytes of UTF-8 from 0x80 on. */
    private static void writeAsCodePoints(ReverseWriter out, byte[] hex, int from, int to) {
        int size = 0;
        for (int i = from; i < to; i += 2) {
            size += hex[i] < '8' ? 1 : 2;
        }
        out.reserve(size);
        for (int i = to - 2; i >= from; i -= 2) {
            int value = HexFormat.fromHexDigit(hex[i]) << 4 | HexFormat.fromHexDigit(hex[i + 1]);
            if (value < 0x80) {
                out.reserved(value);
            } else {
                out.reserved(0x80 | (value & 0x3F));
                out.reserved(0xC0 | value >> 6);
            }
        }
    }

    private static int variant(boolean updated, boolean isNull) {
        return (updated ? 2 : 0) + (isNull ? 1 : 0);
    }
}
