package io.canalpg.internal.pg.link;

import io.canalpg.internal.protocol.TableName;
import java.util.HexFormat;
import java.util.stream.Collectors;

/** Keeps names as names where a statement cannot take them as parameters. */
public final class Sql {
    private Sql() {}

    public static String identifier(String name) {
        return '"' + name.replace("\"", "\"\"") + '"';
    }

    public static String table(TableName table) {
        return identifier(table.schema()) + "." + identifier(table.name());
    }

    /** Text as a constant that has no quote or dollar in it, and so can stand inside a function's body too. */
    public static String literal(String text) {
        return text.codePoints()
                .mapToObj(next -> next == '\'' || next == '\\' || next == '$'
                        ? "\\x" + HexFormat.of().toHexDigits((byte) next)
                        : Character.toString(next))
                .collect(Collectors.joining("", "E'", "'"));
    }

    /** For replication commands, where a backslash is never an escape. */
    static String replicationLiteral(String text) {
        return "'" + text.replace("'", "''") + "'";
    }
}
