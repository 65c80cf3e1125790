package io.canalpg.internal.pg.catalog;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.canalpg.internal.pg.catalog.PublicationMoves.Move;
import io.canalpg.internal.pg.decode.DdlLog;
import io.canalpg.internal.pg.link.Link;
import io.canalpg.internal.pg.link.Sql;
import io.canalpg.internal.protocol.TableName;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.zip.CRC32C;

/**
 * The two publications that we keep for a slot.
 *
 * <p>Publishing the updates of a table without a usable identity makes the application's UPDATE and DELETE fail. So
 * such tables go into a second publication, which has only inserts and truncates.
 */
public record ManagedPublications(String everything, String insertsOnly) {
    private static final int MAX_NAME_LENGTH = 63;
    private static final int FIRST_WITH_GENERATED_COLUMNS = 18;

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

    /** Those whose options are no longer what {@link #create} made them. */
    public List<String> altered(Link link) throws SQLException {
        String sql = """
                SELECT pubname FROM pg_publication WHERE pubname IN (?, ?)
                AND NOT (pubinsert AND pubtruncate AND pubviaroot AND pubupdate = pubdelete AND pubupdate = (pubname = ?))
                """;
        return link.query(sql, row -> row.getString(1), everything, insertsOnly, everything);
    }

    public PublicationMoves.Outcome apply(Link link, List<Move> moves, boolean slotExists) throws SQLException {
        return PublicationMoves.apply(
                link, moves, everything, move -> slotExists && move.to() != null && !everything.equals(move.from()));
    }

    /**
     * The moves after which the publications hold exactly those of {@code tables} that can be published. It must see the
     * survey's snapshot, or a table that the DDL trigger has added since would seem not to belong.
     */
    public List<Move> plan(Link link, List<CatalogTable> tables) throws SQLException {
        String sql = """
                SELECT c.oid::int8, n.nspname, c.relname, p.pubname
                FROM pg_publication p JOIN pg_publication_rel r ON r.prpubid = p.oid
                     JOIN pg_class c ON c.oid = r.prrelid JOIN pg_namespace n ON n.oid = c.relnamespace
                WHERE p.pubname IN (?, ?) AND NOT starts_with(n.nspname, ?)
                ORDER BY p.pubname = ?
                """;
        List<Move> moves = new ArrayList<>();
        Map<Integer, Move> removals = new HashMap<>();
        for (Move removal : link.query(
                sql, ManagedPublications::removal, everything, insertsOnly, DdlLog.SCHEMA_PREFIX, everything)) {
            // Of a table that is in both, the second publication has no part to play.
            Optional.ofNullable(removals.put(removal.oid(), removal)).ifPresent(moves::add);
        }

        for (CatalogTable table : tables) {
            Move member = removals.remove(table.oid());
            String present = member == null ? null : member.from();
            String wanted = table.unidentified().isEmpty() ? everything : insertsOnly;
            boolean possible = present != null || (table.owned() && table.logged());
            if (possible && !wanted.equals(present)) {
                moves.add(new Move(table.oid(), table.name(), present, wanted));
            }
        }
        moves.addAll(removals.values());
        // Leaving the first publication may be what lets an application write again, so it goes first.
        moves.sort(Comparator.comparing(move -> !everything.equals(move.from())));
        return moves;
    }

    private static Move removal(ResultSet row) throws SQLException {
        return new Move(
                (int) row.getLong(1), new TableName(row.getString(2), row.getString(3)), row.getString(4), null);
    }
}
