package io.canalpg.internal.pg.encode;

import io.canalpg.internal.protocol.TableName;

/** The tables and columns that a source captures. Called from several threads. */
public interface CaptureFilter {
    CaptureFilter ALL = table -> true;

    boolean includes(TableName table);

    default boolean includes(TableName table, String column) {
        return true;
    }
}
