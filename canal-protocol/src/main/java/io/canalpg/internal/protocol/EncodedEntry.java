package io.canalpg.internal.protocol;

import java.util.List;
import java.util.function.Predicate;

/** The bytes of an {@code Entry}, beside the little that is needed to route them without parsing. Immutable. */
public final class EncodedEntry {
    /** The most that one entry, and so one row, may take. */
    public static final int MAX_BYTES = 512 << 20;

    /** An entry's part in its transaction. */
    public enum Kind {
        BEGIN,
        /** Rows, or a transactional message. */
        CHANGE,
        DDL,
        END,
        /** A message that belongs to no transaction. */
        ALONE,
        /** Anything of a stream that does not wait for commits, its markers too. No cursor goes by its position. */
        PROVISIONAL;

        /** Whether it is handed out without a BEGIN before it. */
        public boolean standsAlone() {
            return this == ALONE || this == PROVISIONAL;
        }

        /** Whether no transaction is open after an entry of this kind. */
        public boolean closes() {
            return this == END || this == ALONE;
        }
    }

    private final Kind kind;
    private final Position position;
    private final List<TableName> tables;
    private final byte[] bytes;

    /** Takes ownership of {@code bytes}. A rename has two tables, and a message or a boundary none. */
    public EncodedEntry(Kind kind, Position position, List<TableName> tables, byte[] bytes) {
        this.kind = kind;
        this.position = position;
        this.tables = tables;
        this.bytes = bytes;
    }

    public Kind kind() {
        return kind;
    }

    public Position position() {
        return position;
    }

    /** Whether a reader with this filter gets the entry. One that is about no table is for everyone. */
    public boolean passes(Predicate<TableName> filter) {
        for (int i = 0; i < tables.size(); i++) {
            if (filter.test(tables.get(i))) {
                return true;
            }
        }
        return tables.isEmpty();
    }

    /** Shared by every reader, so never to be written. */
    public byte[] bytes() {
        return bytes;
    }
}
