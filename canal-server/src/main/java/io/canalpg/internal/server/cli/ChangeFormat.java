package io.canalpg.internal.server.cli;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.canalpg.client.Change;
import io.canalpg.client.Row;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;

/** The two forms in which {@code canal tail} prints a change. Each is one line, whatever the values hold. */
final class ChangeFormat {
    private static final DateTimeFormatter TIME = DateTimeFormatter.ofPattern("uuuu-MM-dd'T'HH:mm:ss.SSSX", Locale.ROOT)
            .withZone(ZoneOffset.UTC);
    private static final Pattern CONTROL = Pattern.compile("\\p{Cc}");

    private ChangeFormat() {}

    static String line(Change change) {
        return TIME.format(change.commitTime()) + " " + oneLine(change.toString());
    }

    static String oneLine(String text) {
        return CONTROL.matcher(text)
                .replaceAll(control ->
                        String.format("\\\\x%02x", (int) control.group().charAt(0)));
    }

    static String json(Change change) {
        ObjectNode object = JsonNodeFactory.instance
                .objectNode()
                .put("source", change.source())
                .put("gtid", change.gtid())
                .put("time", TIME.format(change.commitTime()))
                .put("operation", change.operation().name());
        if (!change.table().isEmpty()) {
            object.put("schema", change.schema()).put("table", change.table());
        }
        if (!change.sql().isEmpty()) {
            object.put("sql", change.sql());
        }
        if (!change.properties().isEmpty()) {
            change.properties().forEach(object.putObject("props")::put);
        }
        putRow(object, "before", change.before());
        putRow(object, "after", change.after());
        return object.toString();
    }

    private static void putRow(ObjectNode parent, String name, Row row) {
        List<String> columns = row.columns();
        if (!columns.isEmpty()) {
            ObjectNode values = parent.putObject(name);
            columns.forEach(column -> values.put(column, row.getString(column)));
        }
    }
}
