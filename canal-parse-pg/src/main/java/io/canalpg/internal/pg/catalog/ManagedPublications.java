package io.canalpg.internal.pg.catalog;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.canalpg.internal.pg.link.Link;
import io.canalpg.internal.pg.link.Sql;
import io.canalpg.internal.pg.link.SqlStates;
import io.canalpg.internal.protocol.TableName;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/**
 * The two publications that we keep for a slot.
 *
 * <p>Publishing the updates of a table without a usable identity makes the application's UPDATE and DELETE fail. So
 * such tables go into a second publication, which has only inserts and truncates.
 */
public record ManagedPublications(String everything, String insertsOnly) {
    private static final int MAX_NAME_LENGTH = 63;
    private static final int TABLES_PER_TRANSACTION = 100;
    private static final int FIRST_WITH_GENERATED_COLUMNS = 18;

    /** A table that changes publication; null stands for none. */
    public record Move(
            TableName table,
            @Nullable String from,
            @Nullable String to) {}

    /** The moves that were made, and why each of the others was not. */
    public record Outcome(List<Move> made, Map<Move, SQLException> failed) {}

    /** No slot can have a dollar in its name, so the second name is never another slot's first. */
    public static ManagedPublications of(String slot) {
        return new ManagedPublications(slot, shortened(slot, "$inserts"));
    }

    /** Fits a name into PostgreSQL's limit, keeping long names apart by their checksum. */
    public static String shortened(String name, String suffix) {
        if (name.length() + suffix.length() <= MAX_NAME_LENGTH) {
            return name + suffix;
        }
        CRC32C crc = new CRC32C();
        crc.update(name.getBytes(UTF_8));
        String tail = "_" + HexFormat.of().toHexDigits((int) crc.getValue()) + suffix;
        return name.substring(0, MAX_NAME_LENGTH - tail.length()) + tail;
    }

    public List<String> names() {
        return List.of(everything, insertsOnly);
    }

    public static List<String> missing(Link link, List<String> names) throws SQLException {
        List<String> present = link.query("SELECT pubname FROM pg_publication", row -> row.getString(1));
        return names.stream().filter(name -> !present.contains(name)).toList();
    }

    /** Must come before the slot: decoding cannot pass a point at which a publication did not exist. */
    public void create(Link link) throws SQLException {
        for (String name : missing(link, names())) {
            link.execute("CREATE PUBLICATION " + Sql.identifier(name) + " WITH (publish_via_partition_root = true"
                    + (name.equals(insertsOnly) ? ", publish = 'insert, truncate'" : "")
                    + (link.majorVersion() >= FIRST_WITH_GENERATED_COLUMNS
                            ? ", publish_generated_columns = stored"
                            : "")
                    + ")");
        }
    }

    /** Makes the publications hold exactly those of {@code tables} that can be published. */
    public Outcome reconcile(Link link, List<CatalogTable> tables) throws SQLException {
        List<Move> moves = plan(link, tables);
        Outcome outcome = new Outcome(new ArrayList<>(), new LinkedHashMap<>());
        for (int from = 0; from < moves.size(); from += TABLES_PER_TRANSACTION) {
            apply(link, moves.subList(from, Math.min(moves.size(), from + TABLES_PER_TRANSACTION)), outcome);
        }
        return outcome;
    }

    private List<Move> plan(Link link, List<CatalogTable> tables) throws SQLException {
        Map<TableName, String> members = new HashMap<>();
        String sql = """
                SELECT n.nspname, c.relname, p.pubname
                FROM pg_publication p JOIN pg_publication_rel r ON r.prpubid = p.oid
                     JOIN pg_class c ON c.oid = r.prrelid JOIN pg_namespace n ON n.oid = c.relnamespace
                WHERE p.pubname IN (?, ?)
                """;
        link.query(
                        sql,
                        row -> Map.entry(new TableName(row.getString(1), row.getString(2)), row.getString(3)),
                        everything,
                        insertsOnly)
                .forEach(member -> members.put(member.getKey(), member.getValue()));
        List<Move> moves = new ArrayList<>();
        for (CatalogTable table : tables) {
            String present = members.remove(table.name());
            String wanted = table.unidentified().isEmpty() ? everything : insertsOnly;
            boolean possible = present != null || (table.owned() && table.logged());
            if (possible && !wanted.equals(present)) {
                moves.add(new Move(table.name(), present, wanted));
            }
        }
        members.forEach((table, present) -> moves.add(new Move(table, present, null)));
        // Leaving the first publication may be what lets an application write again, so it goes first.
        moves.sort(Comparator.comparing(move -> !everything.equals(move.from())));
        return moves;
    }

    /** Applies the moves in one transaction; if that fails, one by one, so that a locked table holds up no other. */
    private static void apply(Link link, List<Move> moves, Outcome outcome) throws SQLException {
        try {
            link.execute(moves.stream().map(ManagedPublications::statements).collect(Collectors.joining()));
            outcome.made().addAll(moves);
        } catch (SQLException e) {
            if (SqlStates.isConnectionLoss(e)) {
                throw e;
            }
            if (moves.size() > 1) {
                for (Move move : moves) {
                    apply(link, List.of(move), outcome);
                }
                return;
            }
            Move move = moves.get(0);
            outcome.failed().put(move, e);
            if (move.from() != null && move.to() != null && SqlStates.is(e, SqlStates.INSUFFICIENT_PRIVILEGE)) {
                // We no longer own the table. Dropping it needs no such right, and may unblock its writers.
                apply(link, List.of(new Move(move.table(), move.from(), null)), outcome);
            }
        }
    }

    private static String statements(Move move) {
        return statement(move.from(), "DROP", move.table()) + statement(move.to(), "ADD", move.table());
    }

    private static String statement(@Nullable String publication, String verb, TableName table) {
        return publication == null
                ? ""
                : "ALTER PUBLICATION " + Sql.identifier(publication) + " " + verb + " TABLE ONLY " + Sql.table(table)
                        + ";";
    }
}
