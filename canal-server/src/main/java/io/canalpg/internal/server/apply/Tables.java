package io.canalpg.internal.server.apply;

import static java.util.Objects.requireNonNull;

import io.canalpg.internal.protocol.Failure;
import io.canalpg.internal.protocol.TableName;
import io.canalpg.internal.server.rows.Field;
import io.canalpg.internal.server.rows.Rows;
import io.canalpg.protocol.EventType;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The target's tables as one connection sees them, and what entries do to them as wholes. Owned by the reading thread,
 * which may change anything here only while the workers are idle and its own transaction is open.
 */
final class Tables {
    private static final Logger LOG = LoggerFactory.getLogger(Tables.class);

    /** Whether the target has the very table, which a slot reads. A clone shares the identifiers, but has no slot. */
    private static final String IS_THE_SOURCE = """
            SELECT slot_name FROM pg_replication_slots WHERE database = current_database() AND active
              AND (SELECT system_identifier FROM pg_control_system()) = ?""";

    private record Origin(String source, TableName table) {}

    private record Route(Translator translator, Translator.Trust trust) {}

    private final ApplySettings settings;
    private final Backend backend;
    private final Books books;
    private final Reshaper reshaper;
    private final Map<Origin, Route> routes = new HashMap<>();
    /** Sources that write to one table share its forms, and so its statements. */
    private final Map<TableName, Translator> translators = new HashMap<>();

    Tables(ApplySettings settings, Backend backend, Books books) {
        this.settings = settings;
        this.backend = backend;
        this.books = books;
        this.reshaper = new Reshaper(backend);
    }

    /** Whether it has nothing but rows, for which everything is in place. */
    boolean isRoutine(Rows entry) {
        if (entry.rows().isEmpty()) {
            return entry.header().getTableName().isEmpty();
        }
        Route route = routes.get(new Origin(entry.source(), entry.table()));
        return route != null && route.translator().takes(entry.fields());
    }

    /** For a routine entry. */
    void translate(Rows entry, List<Write> writes) {
        if (!entry.rows().isEmpty()) {
            Route route = requireNonNull(routes.get(new Origin(entry.source(), entry.table())));
            route.translator().translate(entry, route.trust(), writes);
        }
    }

    /** Carries out an entry without rows, or makes one with rows routine. */
    void attendTo(Rows entry) throws SQLException {
        TableName name = settings.renames().of(entry.table());
        if (!entry.rows().isEmpty()) {
            route(entry, name);
            return;
        }
        routes.clear();
        translators.clear();
        switch (entry.type()) {
            case QUERY ->
                books.markTable(
                        backend, entry.source(), name, entry.prop("snapshot").equals("end"));
            case CREATE, ALTER, RENAME -> follow(entry, name);
            case ERASE -> LOG.warn("The source has dropped table {}. The target keeps {}.", entry.table(), name);
            default -> LOG.debug("{} is not followed.", entry.type());
        }
    }

    private void route(Rows entry, TableName name) throws SQLException {
        if (settings.followsDdl()) {
            reshaper.provide(name, entry.fields());
        }
        TargetTable table =
                TargetTable.find(backend, name).orElseThrow(() -> mismatch("the target has no table " + name + "."));
        for (Field field : table.missing(entry.fields())) {
            throw mismatch("table " + name + " in the target has no column " + field.name() + " " + field.type() + ".");
        }
        requireHarmless(entry, table);
        if (!translators.containsKey(name) || !translators.get(name).table().equals(table)) {
            routes.values().removeIf(route -> route.translator().table().name().equals(name));
            translators.put(name, new Translator(table));
        }
        boolean complete = books.meetTable(backend, entry.source(), name, !settings.awaitsSnapshots());
        routes.put(
                new Origin(entry.source(), entry.table()),
                new Route(
                        requireNonNull(translators.get(name)),
                        !complete
                                ? Translator.Trust.INCOMPLETE
                                : settings.overwrites() ? Translator.Trust.OVERWRITE : Translator.Trust.EXACT));
    }

    private void requireHarmless(Rows entry, TargetTable table) throws SQLException {
        if (table.oid() == entry.body().getTableId()
                && !backend.texts(IS_THE_SOURCE, entry.header().getServerId()).isEmpty()) {
            throw new Failure(
                    Failure.Code.BAD_SETTING,
                    "table " + table.name() + " in the target is the source's own.",
                    "check --target.");
        }
        if (!table.interference().isEmpty()) {
            throw new Failure(
                    Failure.Code.TARGET_MISMATCH,
                    table.interference() + " of table " + table.name()
                            + " would do again what it has done in the source.",
                    "let the role turn such things off: GRANT SET ON PARAMETER session_replication_role TO it, or before PostgreSQL 15 use a superuser. Or drop it in the target.");
        }
    }

    private void follow(Rows entry, TableName name) throws SQLException {
        boolean resync = !entry.prop("resync").isEmpty();
        if (resync && !settings.awaitsSnapshots()) {
            throw new Failure(
                    Failure.Code.TARGET_CONFLICT,
                    "DDL at " + entry.header().getGtid() + " has changed the rows of table " + entry.table()
                            + " without sending them.",
                    "add --await-snapshots. Unless the destination has snapshot = initial, also run bin/canal snapshot for that table.");
        }
        if (entry.type() == EventType.RENAME) {
            TableName former = settings.renames().of(new TableName(entry.prop("oldSchema"), entry.prop("oldTable")));
            if (settings.followsDdl()) {
                reshaper.rename(former, name);
            }
            if (!former.equals(name)) {
                books.renameTable(backend, entry.source(), former, name);
            }
        }
        if (settings.followsDdl() && !entry.prop("columns").isEmpty()) {
            reshape(entry, name);
        }
        if (resync || entry.type() == EventType.CREATE) {
            books.markTable(backend, entry.source(), name, !resync);
        }
    }

    private void reshape(Rows entry, TableName name) throws SQLException {
        Map<Integer, Field> after = Reshaper.columnsOf(entry.prop("columns"));
        List<Field> fields = List.copyOf(after.values());
        Optional<TargetTable> table = TargetTable.find(backend, name);
        if (table.isPresent() && !entry.prop("oldColumns").isEmpty()) {
            reshaper.follow(table.get(), Reshaper.columnsOf(entry.prop("oldColumns")), after);
        } else if (table.isPresent() && !entry.prop("inferred").isEmpty()) {
            requireNoRename(table.get(), fields);
        }
        reshaper.provide(name, fields);
        if (!entry.prop("resync").isEmpty()) {
            reshaper.provideKey(name, fields);
        }
    }

    /** Inferred DDL does not say where a column came from. */
    private static void requireNoRename(TargetTable table, List<Field> fields) {
        Set<String> gone = new TreeSet<>(table.columns().keySet());
        gone.removeIf(column -> table.column(column).generated());
        fields.forEach(field -> gone.remove(field.name()));
        for (Field field : gone.isEmpty() ? List.<Field>of() : table.missing(fields)) {
            throw new Failure(
                    Failure.Code.TARGET_MISMATCH,
                    "column " + field.name() + " of table " + table.name() + " is new, or one of " + gone
                            + " renamed. Without the DDL trigger the stream does not tell.",
                    "add or rename it in the target by hand, and start again.");
        }
    }

    /** Tables that refer to one another can be emptied only together. */
    void truncate(List<Rows> entries) throws SQLException {
        Map<TableName, TargetTable> tables = new LinkedHashMap<>();
        for (Rows entry : settings.truncates() == ApplySettings.Truncates.SKIP ? List.<Rows>of() : entries) {
            TableName name = settings.renames().of(entry.table());
            Optional<TargetTable> table = TargetTable.find(backend, name);
            if (table.isPresent()) {
                requireHarmless(entry, table.get());
                requireSoleWriter(entry, name);
                tables.put(name, table.get());
            }
        }
        List<String> names = tables.values().stream().map(TargetTable::rows).toList();
        if (tables.values().stream()
                .anyMatch(table -> table.referenced() || table.order() == TargetTable.Order.TRANSACTION)) {
            backend.execute(IntStream.range(0, names.size())
                    .mapToObj(i -> "emptied" + i + " AS (DELETE FROM " + names.get(i) + ")")
                    .collect(Collectors.joining(", ", "WITH ", " SELECT")));
        } else if (!names.isEmpty()) {
            backend.execute("TRUNCATE " + String.join(", ", names));
        }
    }

    private void requireSoleWriter(Rows entry, TableName name) throws SQLException {
        List<String> others = books.otherWriters(backend, entry.source(), name);
        if (!others.isEmpty() && settings.truncates() == ApplySettings.Truncates.AUTO) {
            throw new Failure(
                    Failure.Code.TARGET_CONFLICT,
                    "the TRUNCATE of table " + name + " at " + entry.source() + ":"
                            + entry.header().getGtid() + " would also remove the rows from " + others + ".",
                    "delete that source's rows by hand and add --truncate skip, or add --truncate apply.");
        }
    }

    private static Failure mismatch(String problem) {
        return new Failure(
                Failure.Code.TARGET_MISMATCH,
                problem,
                "make it there and start again, or add --follow-ddl, --rename or --filter.");
    }
}
