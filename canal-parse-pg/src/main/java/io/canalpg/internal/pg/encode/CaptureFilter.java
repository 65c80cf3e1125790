package io.canalpg.internal.pg.encode;

import io.canalpg.internal.protocol.TableName;
import java.util.Map;
import java.util.Set;

/** The tables and columns that a source captures. Called from several threads. */
public interface CaptureFilter {
    CaptureFilter ALL = table -> true;

    boolean includes(TableName table);

    default boolean includes(TableName table, String column) {
        return true;
    }

    /** The columns that the filter names, by {@code schema.table}, all in lower case. */
    default Map<String, Set<String>> listedColumns() {
        return Map.of();
    }
}
