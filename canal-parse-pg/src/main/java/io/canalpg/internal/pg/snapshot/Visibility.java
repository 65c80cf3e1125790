package io.canalpg.internal.pg.snapshot;

import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Which transactions a database snapshot sees. */
record Visibility(long xmax, Set<Long> running) {
    /** From {@code xmin:xmax:xip,xip}. */
    static Visibility parse(String text) {
        String[] parts = text.split(":", -1);
        return new Visibility(
                Long.parseLong(parts[1]),
                Stream.of(parts[2].split(",", -1))
                        .filter(xid -> !xid.isEmpty())
                        .map(Long::valueOf)
                        .collect(Collectors.toSet()));
    }

    /** For a committed transaction. The stream's xids lack their epoch, which is that of the nearest one. */
    boolean sees(long xid) {
        long full = xmax + (int) (xid - xmax);
        return full < xmax && !running.contains(full);
    }
}
