package io.canalpg.internal.pg.decode;

import io.canalpg.internal.protocol.TableName;
import io.canalpg.protocol.EventType;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What a command did to one table.
 *
 * @param table its name afterwards
 * @param former its name before a rename
 * @param columns its columns afterwards; null if they are not known
 * @param resync whether rows have changed with no row event
 * @param problem what kept the trigger from doing all its work
 * @param statement null if it is not known, or was not sent alone
 */
public record SchemaChange(
        EventType kind,
        int oid,
        TableName table,
        @Nullable TableName former,
        @Nullable String index,
        @Nullable List<Column> columns,
        List<String> primaryKey,
        boolean resync,
        @Nullable String problem,
        @Nullable Statement statement) {

    /** {@code traits} holds whichever of the flags {@code key}, {@code nullable} and {@code generated}, and its {@code number}, are known. */
    public record Column(String name, String type, Map<String, Object> traits) {}

    /** The changes that one statement made share its {@code id}. */
    public record Statement(String sql, String id) {}
}
