package io.canalpg.internal.protocol;

/** A byte offset in PostgreSQL's write-ahead log, written as PostgreSQL does: {@code 0/16B3748}. */
public record Lsn(long value) implements Comparable<Lsn> {
    public static final Lsn ZERO = new Lsn(0);

    public static Lsn parse(String text) {
        int slash = text.indexOf('/');
        if (slash < 0) {
            throw new IllegalArgumentException("\"" + text + "\" is not an LSN such as 0/16B3748");
        }
        long high = Integer.toUnsignedLong(Integer.parseUnsignedInt(text.substring(0, slash), 16));
        long low = Integer.toUnsignedLong(Integer.parseUnsignedInt(text.substring(slash + 1), 16));
        return new Lsn(high << 32 | low);
    }

    public boolean isAfter(Lsn other) {
        return compareTo(other) > 0;
    }

    public Lsn max(Lsn other) {
        return isAfter(other) ? this : other;
    }

    @Override
    public int compareTo(Lsn other) {
        return Long.compareUnsigned(value, other.value);
    }

    @Override
    public String toString() {
        return String.format("%X/%X", value >>> 32, (int) value);
    }
}
