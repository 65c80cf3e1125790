package io.canalpg.internal.pg.decode;

import java.util.Arrays;

/** One row image: a view of the text values inside a received message. Immutable once decoded. */
public final class Tuple {
    static final int NULL = -1;
    static final int UNKNOWN = -2;

    private final byte[] message;

    /** Offset and length of each column; a negative length is one of the constants above. */
    private final int[] spans;

    Tuple(byte[] message, int[] spans) {
        this.message = message;
        this.spans = spans;
    }

    public boolean isKnown(int column) {
        return length(column) != UNKNOWN;
    }

    public boolean isNull(int column) {
        return length(column) == NULL;
    }

    public byte[] bytes() {
        return message;
    }

    public int offset(int column) {
        return spans[2 * column];
    }

    public int length(int column) {
        return spans[2 * column + 1];
    }

    /** Whether both images know the column, and agree on it. */
    public boolean agreesWith(Tuple other, int column) {
        int length = length(column);
        if (length != other.length(column) || length < 0) {
            return isNull(column) && other.isNull(column);
        }
        int from = offset(column);
        int otherFrom = other.offset(column);
        return Arrays.equals(message, from, from + length, other.message, otherFrom, otherFrom + length);
    }
}
