package io.canalpg.internal.pg.link;

import io.canalpg.internal.protocol.TableName;

/** Keeps names as names where a statement cannot take them as parameters. */
public final class Sql {
    private Sql() {}

    public static String identifier(String name) {
        return '"' + name.replace("\"", "\"\"") + '"';
    }

    public static String table(TableName table) {
        return identifier(table.schema()) + "." + identifier(table.name());
    }

    /** For replication commands, where a backslash is never an escape. */
    static String replicationLiteral(String text) {
        return "'" + text.replace("'", "''") + "'";
    }
}
