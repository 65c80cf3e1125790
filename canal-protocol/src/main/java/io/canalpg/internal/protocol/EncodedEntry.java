package io.canalpg.internal.protocol;

import static java.util.Objects.requireNonNull;

import org.jspecify.annotations.Nullable;

/** The bytes of an {@code Entry}, beside the little that is needed to route them without parsing. Immutable. */
public final class EncodedEntry {
    /** The most that one entry, and so one row, may take. */
    public static final int MAX_BYTES = 512 << 20;

    /** An entry's part in its transaction. */
    public enum Kind {
        BEGIN,
        CHANGE,
        END
    }

    private final Kind kind;
    private final Position position;
    private final @Nullable TableName table;
    private final byte[] bytes;

    /** Takes ownership of {@code bytes}. Only a change has a table. */
    public EncodedEntry(Kind kind, Position position, @Nullable TableName table, byte[] bytes) {
        this.kind = kind;
        this.position = position;
        this.table = table;
        this.bytes = bytes;
    }

    public Kind kind() {
        return kind;
    }

    public Position position() {
        return position;
    }

    public TableName table() {
        return requireNonNull(table, "only a change has a table");
    }

    /** Shared by every reader, so never to be written. */
    public byte[] bytes() {
        return bytes;
    }
}
