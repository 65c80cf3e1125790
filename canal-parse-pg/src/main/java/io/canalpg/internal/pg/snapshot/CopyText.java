package io.canalpg.internal.pg.snapshot;

import io.canalpg.internal.pg.decode.Tuple;

/** Reads a line of COPY's text format, which holds the very text that the stream would. */
final class CopyText {
    private static final String ESCAPES = "bfnrtv";
    private static final String ESCAPED = "\b\f\n\r\t\u000B";

    private CopyText() {}

    /** Undoes the escapes in place. No encoding that a server can have hides a tab or a backslash inside a character. */
    static Tuple parse(byte[] line, int columns) {
        int[] spans = new int[2 * columns];
        int from = 0;
        int to = 0;
        for (int column = 0; column < columns; column++, from++) {
            boolean isNull = line[from] == '\\' && line[from + 1] == 'N';
            spans[2 * column] = to;
            for (byte next = line[from]; next != '\t' && next != '\n'; next = line[++from]) {
                if (next == '\\') {
                    int known = ESCAPES.indexOf(line[++from]);
                    next = known < 0 ? line[from] : (byte) ESCAPED.charAt(known);
                }
                line[to++] = next;
            }
            spans[2 * column + 1] = isNull ? Tuple.NULL : to - spans[2 * column];
        }
        return new Tuple(line, spans);
    }
}
