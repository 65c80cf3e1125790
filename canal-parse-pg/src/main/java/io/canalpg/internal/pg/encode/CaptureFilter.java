package io.canalpg.internal.pg.encode;

import io.canalpg.internal.pg.catalog.TableRegex;
import io.canalpg.internal.pg.decode.DdlLog;
import io.canalpg.internal.protocol.TableName;
import io.canalpg.protocol.EventType;
import java.util.Locale;
import java.util.Map;
import java.util.Set;

/** The tables and columns that a source captures. Called from several threads. */
public interface CaptureFilter {
    CaptureFilter ALL = table -> true;

    boolean includes(TableName table);

    default boolean includes(TableName table, String column) {
        return true;
    }

    /** Whether entries of this type are wanted at all. */
    default boolean includes(EventType type) {
        return true;
    }

    /** The tables that it includes, and perhaps more, for the DDL trigger. */
    default TableRegex asRegex() {
        return TableRegex.ALL;
    }

    /** Whether a table is included, and is the user's. */
    default boolean captures(TableName table) {
        return !DdlLog.isPrivate(table) && includes(table);
    }

    default boolean listsColumnsOf(TableName table) {
        return listedColumns().containsKey(table.toString().toLowerCase(Locale.ROOT));
    }

    /** The columns that the filter names, by {@code schema.table}, all in lower case. */
    default Map<String, Set<String>> listedColumns() {
        return Map.of();
    }
}
