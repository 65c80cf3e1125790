package io.canalpg.internal.endtoend;

import static org.awaitility.Awaitility.await;

import io.canalpg.client.CanalClient;
import io.canalpg.client.Change;
import io.canalpg.client.ClientBuilder;
import io.canalpg.client.Operation;
import io.canalpg.client.Row;
import io.canalpg.internal.fixtures.Database;
import io.canalpg.internal.fixtures.Postgres;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Types;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;

/**
 * A consumer process that keeps a copy of the tables in another database. It stores the last gtid with the rows and
 * skips what is not greater, and treats a change that does not hit exactly one row as fatal. So a change that is lost,
 * repeated under another position or out of order shows, even if a later one would have covered it up.
 */
final class Replayer {
    static final String THROUGH_ZOOKEEPER = "zk:";

    private static final int VIOLATION = 3;
    private static final boolean PROVISIONAL = Boolean.getBoolean("provisional");

    private final Connection target;

    private Replayer(Connection target) throws SQLException {
        this.target = target;
        target.setAutoCommit(false);
    }

    /** Arguments: the daemon's address, and the target's port and database. */
    public static void main(String[] arguments) {
        Database target =
                new Database(Integer.parseInt(arguments[1]), arguments[2], Postgres.SUPERUSER, Postgres.PASSWORD);
        try (Connection connection = target.connect();
                CanalClient client = await().forever()
                        .ignoreExceptions()
                        .until(() -> builder(arguments[0]).connect(), Objects::nonNull)) {
            client.subscribe();
            Replayer replayer = new Replayer(connection);
            CommittedOnly committed = new CommittedOnly();
            client.consume(
                    16,
                    batch -> replayer.apply(
                            PROVISIONAL
                                    ? committed.of(batch)
                                    : batch.changes().stream()
                                            .map(change -> Map.entry(change.gtid(), List.of(change)))
                                            .toList()));
        } catch (SQLException | RuntimeException e) {
            e.printStackTrace();
            System.exit(VIOLATION);
        }
    }

    private static ClientBuilder builder(String server) {
        return server.startsWith(THROUGH_ZOOKEEPER)
                ? CanalClient.clusterBuilder(server.substring(THROUGH_ZOOKEEPER.length()), "example")
                        .zooKeeperSessionTimeout(Duration.ofSeconds(4))
                : PROVISIONAL
                        ? CanalClient.builder(server, "example").provisional()
                        : CanalClient.builder(server, "example").batchesInFlight(3);
    }

    /** Takes changes in groups, each of which has one gtid. */
    private void apply(List<Map.Entry<String, List<Change>>> groups) throws SQLException {
        String applied;
        try (ResultSet row = target.createStatement().executeQuery("SELECT gtid FROM replayed FOR UPDATE")) {
            row.next();
            applied = row.getString(1);
        }
        for (Map.Entry<String, List<Change>> group : groups) {
            if (group.getKey().compareTo(applied) > 0) {
                for (Change change : group.getValue()) {
                    apply(change);
                }
                applied = group.getKey();
            }
        }
        execute("UPDATE replayed SET gtid = ?", List.of(applied));
        target.commit();
    }

    private void apply(Change change) throws SQLException {
        Row after = change.after();
        List<String> keys = change.before().keyColumns();
        List<String> values = new ArrayList<>();
        after.columns().forEach(column -> values.add(after.getString(column)));
        keys.forEach(column -> values.add(change.before().getString(column)));
        String where = " WHERE " + each(keys, "%s = ?", " AND ");
        String sql = switch (change.operation()) {
            case INSERT ->
                "INSERT INTO %s (" + each(after.columns(), "%s", ", ") + ") VALUES (" + each(after.columns(), "?", ", ")
                        + ")";
            case UPDATE -> "UPDATE %s SET " + each(after.columns(), "%s = ?", ", ") + where;
            case DELETE -> "DELETE FROM %s" + where;
            case TRUNCATE -> "TRUNCATE %s";
            default -> throw new IllegalStateException(change.toString());
        };
        int hit = execute(sql.formatted(change.table()), values);
        if (hit != 1 && change.operation() != Operation.TRUNCATE) {
            throw new IllegalStateException(change + " hit " + hit + " rows");
        }
    }

    private static String each(List<String> columns, String format, String separator) {
        return columns.stream().map(format::formatted).collect(Collectors.joining(separator));
    }

    private int execute(String sql, List<String> values) throws SQLException {
        try (PreparedStatement statement = target.prepareStatement(sql)) {
            for (int i = 0; i < values.size(); i++) {
                statement.setObject(i + 1, values.get(i), Types.OTHER);
            }
            return statement.executeUpdate();
        }
    }
}
