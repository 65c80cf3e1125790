package io.canalpg.internal.pg.encode;

import static java.util.Objects.requireNonNullElse;

import io.canalpg.internal.pg.decode.LogicalMessage;
import io.canalpg.internal.pg.decode.Relation;
import io.canalpg.internal.pg.decode.SchemaChange;
import io.canalpg.internal.pg.link.Sql;
import io.canalpg.internal.protocol.EncodedEntry;
import io.canalpg.internal.protocol.Failure;
import io.canalpg.internal.protocol.TableName;
import io.canalpg.protocol.EventType;
import io.canalpg.protocol.Pair;
import io.canalpg.protocol.RowChange;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** Builds the entries that have no rows: DDL, TRUNCATE and logical messages. They are rare, so builders will do. */
record Statements(Rendering rendering) {
    static final String SNAPSHOT = "snapshot";

    /** An entry but for its place. It appears under the first of its tables. */
    record Statement(EncodedEntry.Kind kind, List<TableName> tables, RowChange body) {}

    Optional<Statement> truncate(Relation relation, boolean restartIdentity) {
        if (!rendering.filter().includes(EventType.TRUNCATE)
                || !rendering.filter().captures(relation.table())) {
            return Optional.empty();
        }
        return Optional.of(about(relation, truncating(relation, restartIdentity)));
    }

    /** No filter drops this: the rows that follow would come twice. */
    Statement snapshotTruncate(Relation relation) {
        return about(relation, truncating(relation, false).addProps(prop(SNAPSHOT, "true")));
    }

    /** Neither rows nor DDL, so that a consumer which knows nothing of snapshots passes over it. */
    Statement snapshotMark(Relation relation, String mark, long rows) {
        return about(
                relation,
                RowChange.newBuilder()
                        .setTableId(Integer.toUnsignedLong(relation.oid()))
                        .setEventType(EventType.QUERY)
                        .setIsDdl(false)
                        .addProps(prop(SNAPSHOT, mark))
                        .addProps(prop("rows", String.valueOf(rows))));
    }

    private RowChange.Builder truncating(Relation relation, boolean restartIdentity) {
        TableName table = rendering.presentation().shown(relation.table());
        return ddl(EventType.TRUNCATE, relation.oid(), table)
                .setSql("TRUNCATE TABLE " + Sql.table(table) + (restartIdentity ? " RESTART IDENTITY" : ""));
    }

    private Statement about(Relation relation, RowChange.Builder body) {
        return new Statement(
                EncodedEntry.Kind.DDL, List.of(rendering.presentation().shown(relation.table())), body.build());
    }

    /** A rename is for those who capture the table under either name. */
    Optional<Statement> of(SchemaChange change, boolean inferred) {
        CaptureFilter filter = rendering.filter();
        TableName former = requireNonNullElse(change.former(), change.table());
        requireNothingExposed(change, former);
        List<TableName> names =
                change.kind() == EventType.RENAME ? List.of(change.table(), former) : List.of(change.table());
        if (!filter.includes(change.kind()) || names.stream().noneMatch(filter::captures)) {
            return Optional.empty();
        }
        List<TableName> shown =
                names.stream().map(rendering.presentation()::shown).toList();
        RowChange.Builder body = ddl(change.kind(), change.oid(), shown.get(0));
        // A default, a partition's bound or a query could show the values of a column that is filtered out.
        if (change.statement() != null && !filter.listsColumnsOf(change.table()) && !filter.listsColumnsOf(former)) {
            body.setSql(change.statement().sql())
                    .addProps(prop("statementId", change.statement().id()));
        }
        if (change.columns() != null) {
            body.addProps(prop("columns", json(change.columns(), names)));
        }
        if (change.columns() != null && !change.formerColumns().isEmpty()) {
            body.addProps(prop("oldColumns", json(change.formerColumns(), names)));
        }
        if (shown.size() > 1) {
            body.addProps(prop("oldSchema", shown.get(1).schema()))
                    .addProps(prop("oldTable", shown.get(1).name()));
        }
        if (change.index() != null) {
            body.addProps(prop("index", change.index()));
        }
        if (change.resync() || !filter.captures(names.get(names.size() - 1))) {
            body.addProps(prop("resync", "true"));
        }
        if (change.insertsOnly()) {
            body.addProps(prop("insertsOnly", "true"));
        }
        if (inferred) {
            body.addProps(prop("inferred", "true"));
        }
        return Optional.of(new Statement(EncodedEntry.Kind.DDL, shown, body.build()));
    }

    /** Column filters go by name, so a new name for a column or its table would let a hidden column through. */
    private void requireNothingExposed(SchemaChange change, TableName former) {
        CaptureFilter filter = rendering.filter();
        if (change.columns() == null || !filter.captures(change.table()) || !filter.listsColumnsOf(former)) {
            return;
        }
        for (SchemaChange.Column column : change.columns()) {
            String formerName = change.formerNameOf(column);
            if (!filter.includes(former, formerName) && filter.includes(change.table(), column.name())) {
                throw new Failure(
                        Failure.Code.COLUMN_EXPOSED,
                        "column " + formerName + " of " + former + " is filtered out, but has become column "
                                + column.name() + " of " + change.table()
                                + ", which is not. The slot has not moved past that.",
                        "cover the new name too in canal.instance.filter.field or filter.black.field, and restart.");
            }
        }
    }

    /** Content is any bytes. Those that are not text go as Base64. */
    Statement of(LogicalMessage message) {
        byte[] content = new byte[message.content().remaining()];
        message.content().duplicate().get(content);
        String text = rendering.text().exactly(content, 0, content.length);
        RowChange.Builder body = RowChange.newBuilder()
                .setEventType(EventType.QUERY)
                .setIsDdl(false)
                .setSql(text == null ? Base64.getEncoder().encodeToString(content) : text)
                .addProps(prop("prefix", message.prefix()))
                .addProps(prop("transactional", String.valueOf(message.transactional())));
        if (text == null) {
            body.addProps(prop("encoding", "base64"));
        }
        return new Statement(
                message.transactional() ? EncodedEntry.Kind.CHANGE : EncodedEntry.Kind.ALONE, List.of(), body.build());
    }

    private static RowChange.Builder ddl(EventType kind, int oid, TableName table) {
        return RowChange.newBuilder()
                .setTableId(Integer.toUnsignedLong(oid))
                .setEventType(kind)
                .setIsDdl(true)
                .setDdlSchemaName(table.schema());
    }

    private String json(List<SchemaChange.Column> columns, List<TableName> names) {
        return columns.stream()
                .filter(column ->
                        names.stream().allMatch(table -> rendering.filter().includes(table, column.name())))
                .map(Statements::json)
                .collect(Collectors.joining(",", "[", "]"));
    }

    private static String json(SchemaChange.Column column) {
        StringJoiner fields = new StringJoiner(",", "{", "}")
                .add("\"name\":" + quoted(column.name()))
                .add("\"type\":" + quoted(TypeCatalog.withoutPublic(column.type())));
        new TreeMap<>(column.traits()).forEach((trait, value) -> fields.add(quoted(trait) + ":" + value));
        return fields.toString();
    }

    private static String quoted(String text) {
        return text.codePoints()
                .mapToObj(next -> next < ' ' || next == '"' || next == '\\'
                        ? "\\u" + HexFormat.of().toHexDigits((char) next)
                        : Character.toString(next))
                .collect(Collectors.joining("", "\"", "\""));
    }

    static Pair prop(String key, String value) {
        return Pair.newBuilder().setKey(key).setValue(value).build();
    }
}
